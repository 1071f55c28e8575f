import type { SlackCommandMiddlewareArgs } from '@slack/bolt';
import type { JobQueue } from '../../jobs/job-queue.ts';
import { submitQuestion } from '../../jobs/submit-question.ts';
import { decodeText } from '../decode-text.ts';
import { NOT_SAVED } from '../messages/notices.ts';
import { commandKey } from '../question-keys.ts';
import { screenQuestion } from '../screen-question.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';

export async function askCommand(
  parts: SlackParts & { queue: JobQueue },
  { command, ack }: SlackCommandMiddlewareArgs,
): Promise<void> {
  const question = {
    key: commandKey(command.trigger_id),
    channelId: command.channel_id,
    userId: command.user_id,
    text: decodeText(command.text, parts.workspace.botUserId),
    responseUrl: command.response_url,
  };
  let notice: string | undefined;
  try {
    const screened = await screenQuestion(parts, question);
    if ('notice' in screened) notice = screened.notice;
    else await submitQuestion(parts, question);
  } catch (error) {
    // Slack does not retry a command, so the asker must.
    parts.logger.error({ error: loggable(error) }, 'Could not save a question');
    notice = NOT_SAVED;
  }
  await ack(notice);
}
