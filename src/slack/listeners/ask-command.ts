import type { SlackCommandMiddlewareArgs } from '@slack/bolt';
import { submitQuestion } from '../../app/submit-question.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import { commandKey } from '../../store/questions/questions.ts';
import { decodeText } from '../decode-text.ts';
import { help } from '../help.ts';
import type { Receipt } from '../intake.ts';
import { NOT_SAVED } from '../messages/notices.ts';
import { asksForHelp, screenQuestion } from '../screen-question.ts';
import { loggable } from '../slack-errors.ts';
import type { ListenerParts } from '../slack-parts.ts';

export async function askCommand(
  parts: ListenerParts,
  { command, ack, respond }: SlackCommandMiddlewareArgs,
  { receivedAt }: Receipt,
): Promise<void> {
  const question = {
    key: commandKey(command.trigger_id),
    channelId: command.channel_id,
    userId: command.user_id,
    text: decodeText(command.text, parts.workspace.botUserId),
    responseUrl: command.response_url,
    askedAt: new Date(receivedAt),
  };
  if (asksForHelp(question.text)) {
    // Acked first: help reads a schema, which can be slow.
    await ack();
    await respond({ response_type: 'ephemeral', text: await help(parts, question) });
    return;
  }
  let notice: string | undefined;
  let isSent = false;
  try {
    notice = await screenQuestion(parts, question);
    isSent = !notice;
    if (isSent) await submitQuestion(parts, question);
  } catch (error) {
    if (isStoreAway(error)) throw error;
    // Slack does not retry a command, so the asker must.
    parts.logger.error({ error: loggable(error) }, 'Could not save a question');
    // A write whose reply was lost may have happened. If the store cannot say, there is no ack.
    if (!isSent || !(await parts.store.questions.has(question.key))) notice = NOT_SAVED;
  }
  await ack(notice);
}
