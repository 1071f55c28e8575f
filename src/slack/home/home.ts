import type { Button, KnownBlock, RichTextBlock } from '@slack/types';
import { asMember, isAdmin, type Member, tryLookup } from '../../app/access.ts';
import { type DataSummary, readDataSummary } from '../../app/data-summary.ts';
import { bindingLabel, distinct, type OpenBinding, openBindings } from '../../app/grants.ts';
import { commandNames } from '../../core/command-names.ts';
import { clip } from '../../core/text.ts';
import type { Schedule } from '../../store/questions/schedules.ts';
import { isDirectMessage } from '../directory.ts';
import { howToFollowUp } from '../help.ts';
import {
  actions,
  answerLink,
  bullets,
  channelLink,
  header,
  joined,
  noticeBlock,
  paragraph,
  plain,
  run,
  smallPrint,
} from '../messages/blocks.ts';
import { button } from '../messages/buttons.ts';
import { refusalNotice } from '../messages/notices.ts';
import { describeSchedule } from '../messages/schedules.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { bindingsSection, usageSection } from './admin-sections.ts';
import { inboxSection } from './inbox-section.ts';
import { reviewSection } from './review-section.ts';

export const SCHEDULE_ACTION = /^schedule_(?:pause|resume|delete)$/;

const MAX_DATABASES = 8;
const MAX_CHANNELS = 5;
const MAX_ANSWERS = 5;
const MAX_QUESTION_CHARS = 200;
const howToAsk = (parts: SlackParts) =>
  `Ask in the Messages tab, or with ${commandNames.ask} in one of these channels. ${howToFollowUp(parts)}`;

/** Builds a person's Home tab from what they may see today. `notice` is Slack markup, for the top of it. */
export async function publishHome(parts: SlackParts, userId: string, notice?: string): Promise<void> {
  const member = asMember(userId);
  const [found, isForAdmin] = await Promise.all([
    openBindings(parts, member),
    tryLookup(parts, 'whether someone is an admin', isAdmin(parts, member)),
  ]);
  const [open, refusal] = 'refusal' in found ? [[], found.refusal] : [found];
  const inbox = isForAdmin ? inboxSection(parts, member) : Promise.resolve([]);
  // A view takes 100 blocks. The first two sections share 20, with their divider. The others have at most 20, 2, 46, 3
  // and 2, with a divider before each, and there are two notices.
  const building = {
    // A fault of the inbox is reported with its own section.
    review: isForAdmin ? inbox.catch(() => []).then(({ length }) => reviewSection(parts, member, length)) : [],
    inbox,
    // After a failed lookup this section would say that nothing is open, which is not known.
    databases: refusal ? [] : databasesSection(parts, member, open),
    answers: answersSection(parts, member, open),
    schedules: schedulesSection(parts, member, open),
    bindings: isForAdmin ? bindingsSection(parts, member) : [],
    usage: isForAdmin ? usageSection(parts, member) : [],
  };
  const sections = await Promise.all(
    Object.entries(building).map(async ([section, blocks]) => {
      try {
        return await blocks;
      } catch (error) {
        parts.logger.error({ section, error: loggable(error) }, 'Could not build a part of the Home tab');
        return [smallPrint('A part of this page could not be shown. Open it again in a minute.')];
      }
    }),
  );
  const notices = new Set([notice ?? [], refusal ? refusalNotice(parts, refusal) : []].flat());
  const divided = sections.flatMap((blocks) => (blocks.length > 0 ? [{ type: 'divider' }, ...blocks] : []));
  const blocks = [...[...notices].map(noticeBlock), ...divided.slice(1)];
  await parts.workspace.views.views.publish({ user_id: userId, view: { type: 'home', blocks } });
}

async function databasesSection(parts: SlackParts, member: Member, open: OpenBinding[]): Promise<KnownBlock[]> {
  const title = header('What you can ask about');
  if (open.length === 0) return [title, noticeBlock(refusalNotice(parts, { kind: 'nothing-open' }))];
  const all = distinct(open);
  const described = await Promise.all(
    all.slice(0, MAX_DATABASES).map(async (binding) => {
      const channelIds = open.filter(({ database }) => database === binding.database).map((one) => one.channelId);
      const channels = channelIds.slice(0, MAX_CHANNELS).flatMap((id) => [run('  '), channelLink(id)]);
      const summary = await readDataSummary(parts, member, binding, channelIds);
      return [paragraph(run(bindingLabel(binding), 'bold'), ...channels), summaryBlock(summary)];
    }),
  );
  const rest = all.slice(MAX_DATABASES).map(bindingLabel);
  const others = rest.length > 0 ? [paragraph(run(`Also: ${rest.join('; ')}.`))] : [];
  return [title, smallPrint(howToAsk(parts)), ...described.flat(), ...others];
}

function summaryBlock(summary: DataSummary | undefined): RichTextBlock {
  if (!summary?.tables.length)
    return paragraph(run(summary ? 'It has no visible tables.' : 'It cannot be read just now.'));
  const { tables, moreTables, examples, suggestions } = summary;
  const items = tables.map(({ name, columns }) => [run(name, 'code'), run(` ${columns}`)]);
  if (moreTables > 0) items.push([run(`and ${moreTables} more`)]);
  const listed = (title: string, questions: string[]) =>
    questions.length > 0 ? [paragraph(run(title)), bullets(questions.map((one) => [run(one, 'italic')]))] : [];
  return joined(
    bullets(items),
    ...listed('Questions that have worked:', examples),
    ...listed('Questions to try:', suggestions),
  );
}

/** This section shows links and no rows, so that Slack decides who can still read an answer. */
async function answersSection({ store, workspace }: SlackParts, { userId }: Member, open: OpenBinding[]) {
  const databases = open.map(({ database }) => database);
  const answers = await store.questions.recentAnswers(userId, databases, MAX_ANSWERS);
  if (answers.length === 0) return [];
  const items = answers.map((answer) => [answerLink(workspace, answer), run(` · ${answer.database}`)]);
  return [header('Your recent answers'), bullets(items)];
}

async function schedulesSection({ store }: SlackParts, { userId }: Member, open: OpenBinding[]): Promise<KnownBlock[]> {
  const schedules = await store.schedules.listFor(userId);
  if (schedules.length > 0) return [header('Your schedules'), ...schedules.flatMap(scheduleBlocks)];
  if (open.length === 0) return [];
  return [header('Your schedules'), smallPrint('Click "Repeat this" on an answer to get it daily, weekly or monthly.')];
}

function scheduleBlocks(schedule: Schedule): KnownBlock[] {
  const { id, question, channelId, nextAt, fault } = schedule;
  const where = isDirectMessage(channelId) ? [run(' · by direct message')] : [run(' · '), channelLink(channelId)];
  const toggle = nextAt === null ? button('schedule_resume', 'Resume', id) : button('schedule_pause', 'Pause', id);
  return [
    paragraph(run(clip(question, MAX_QUESTION_CHARS), 'bold'), ...where, run(`\n${describeSchedule(schedule)}`)),
    ...(fault ? [noticeBlock(`⚠️ ${fault}`)] : []),
    actions(toggle, deleteButton(id)),
  ];
}

function deleteButton(id: string): Button {
  return {
    ...button('schedule_delete', 'Delete', id),
    style: 'danger',
    confirm: {
      title: plain('Delete this schedule?'),
      text: plain('Its earlier answers stay where they are.'),
      confirm: plain('Delete'),
      deny: plain('Keep'),
    },
  };
}
