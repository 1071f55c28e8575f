import { setTimeout as sleep } from 'node:timers/promises';
import type { BlockAction, SlackActionMiddlewareArgs } from '@slack/bolt';
import { NOT_SAVED } from '../messages/notices.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';

// A click is saved before its ack, but only once Slack has said who is clicking. If that is slow, the ack goes
// first, well within Slack's 3 s.
const ACK_BY_MS = 1000;

export type Click = SlackActionMiddlewareArgs<BlockAction>;

/** Acks the click and gives what was saved. Where `work` ends in a notice, the person is told that instead. */
export async function ackOnceSaved<Saved>(
  { logger }: SlackParts,
  click: Click,
  work: Promise<{ saved: Saved } | { notice: string }>,
): Promise<Saved | undefined> {
  const saving = work.catch((error) => {
    logger.error({ error: loggable(error) }, 'Could not save a click');
    return { notice: NOT_SAVED };
  });
  await Promise.race([saving, sleep(ACK_BY_MS)]);
  await click.ack().catch((error) => logger.warn({ error: loggable(error) }, 'Could not ack a click'));
  const result = await saving;
  if ('saved' in result) return result.saved;
  await tellClicker(click, result.notice);
  return undefined;
}

export async function tellClicker(click: Click, text: string): Promise<void> {
  await click.respond({ text, response_type: 'ephemeral', replace_original: false });
}
