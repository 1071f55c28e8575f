import type { KnownBlock } from '@slack/types';
import type { Member } from '../../app/access.ts';
import { type InboxDraft, readInbox } from '../../app/review/inbox.ts';
import { effectLines, troubleWords } from '../../app/review/inbox-words.ts';
import { clip } from '../../core/text.ts';
import { actions, bullets, header, joined, paragraph, preformatted, run } from '../messages/blocks.ts';
import { button } from '../messages/buttons.ts';
import { counted } from '../messages/notices.ts';
import type { SlackParts } from '../slack-parts.ts';

export const DRAFT_ACTION = /^draft_(?:accept|dismiss)$/;

/** Home has little room left, and each draft takes two of its blocks. */
const MAX_DRAFTS = 2;
const MAX_EFFECTS = 5;
const MAX_TROUBLING = 5;
const MAX_TEXT_CHARS = 300;
const MAX_YAML_CHARS = 2500;
/** The time for running verified answers with and without the drafts. */
const RUN_MS = 2000;

/** The drafts that wait for an admin, and the questions that most often went wrong, over all databases. */
export async function inboxSection(parts: SlackParts, admin: Member): Promise<KnownBlock[]> {
  const shown: KnownBlock[][] = [];
  const troubling = [];
  let more = 0;
  for (const name of parts.databases.names()) {
    const inbox = await readInbox(parts, admin, parts.databases.get(name), {
      drafts: MAX_DRAFTS - shown.length,
      runMs: RUN_MS,
    });
    shown.push(...inbox.drafts.map((draft) => draftBlocks(name, draft)));
    troubling.push(...inbox.troubling.map((one) => ({ ...one, name })));
    more += inbox.moreDrafts;
  }
  if (shown.length + troubling.length + more === 0) return [];
  const worst = troubling.sort((a, b) => b.declined + b.votedDown - a.declined - a.votedDown).slice(0, MAX_TROUBLING);
  const items = worst.map((one) => [
    run(clip(one.question, MAX_TEXT_CHARS), 'italic'),
    run(` · ${one.name} · ${troubleWords(one)}`),
  ]);
  const rest = `${counted(more, 'further draft')} can be settled after these, by an admin who is in their conversation, or with "askrows inbox list".`;
  const closing = [
    ...(more > 0 ? [paragraph(run(rest))] : []),
    ...(items.length > 0 ? [paragraph(run('Most often declined or voted down', 'bold')), bullets(items)] : []),
  ];
  return [header('Inbox'), ...shown.flat(), ...(closing.length > 0 ? [joined(...closing)] : [])];
}

function draftBlocks(database: string, draft: InboxDraft): KnownBlock[] {
  const { id, kind, words, yaml } = draft;
  const title = paragraph(
    run(`A draft ${kind} for ${database}`, 'bold'),
    run(`\nFrom the correction “${clip(words, MAX_TEXT_CHARS)}”`),
  );
  const effects = bullets(effectLines(draft, MAX_EFFECTS).map((line) => [run(clip(line, MAX_TEXT_CHARS))]));
  // A definition that cannot be read whole must not be accepted here.
  const accept = yaml.length <= MAX_YAML_CHARS ? [button('draft_accept', 'Accept', `${id}:${database}`)] : [];
  return [
    joined(title, preformatted(clip(yaml, MAX_YAML_CHARS)), effects),
    actions(...accept, button('draft_dismiss', 'Dismiss', `${id}:${database}`)),
  ];
}
