import { settleDraft } from '../../app/review/inbox.ts';
import { UserError } from '../../core/errors.ts';
import { clip } from '../../core/text.ts';
import { publishHome } from '../home/home.ts';
import { ackOnceDone, type Click } from '../listeners/click.ts';
import { escapeText } from '../messages/blocks.ts';
import type { SlackParts } from '../slack-parts.ts';

const MAX_NOTICE_CHARS = 2000;

/** Handles a click on a draft in the Home tab's inbox. What came of it is said at the top of the tab. */
export async function draftClick(parts: SlackParts, click: Click): Promise<void> {
  const notice = await ackOnceDone(parts, click.ack, settle(parts, click));
  if (notice) await publishHome(parts, click.member.userId, notice);
}

async function settle(parts: SlackParts, { member, value, action }: Click): Promise<string> {
  const [id = '', name = ''] = value.split(':');
  const verdict = action.action_id === 'draft_accept' ? 'accept' : 'dismiss';
  try {
    const lines = await settleDraft(parts, member, parts.databases.get(name), id, verdict);
    return escapeText(clip(lines.join('\n'), MAX_NOTICE_CHARS));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return escapeText(clip(`Nothing was changed. ${error.message}`, MAX_NOTICE_CHARS));
  }
}
