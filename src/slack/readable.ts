import type { Origin } from '../store/examples/pairs.ts';
import type { Reviewed } from '../store/examples/review.ts';
import { isDirectMessage } from './screen-question.ts';
import type { SlackParts } from './slack-parts.ts';

export type MayRead = (origin: Origin) => boolean;

/** False when Slack cannot say. */
export async function isPublicChannel({ directory }: SlackParts, channelId: string): Promise<boolean> {
  return !isDirectMessage(channelId) && directory.isPublic(channelId).catch(() => false);
}

/** Which conversations' words an admin may be shown: public channels' and their own. Throws when Slack cannot say. */
export async function readableBy({ directory }: SlackParts, userId: string): Promise<MayRead> {
  const [own, bots] = await Promise.all([directory.channelsOf(userId), directory.channelsOf()]);
  return (origin) =>
    isDirectMessage(origin.channelId)
      ? origin.userId === userId
      : own.has(origin.channelId) || bots.get(origin.channelId)?.isPublic === true;
}

export function isReadable({ isImported, origins }: Reviewed, mayRead: MayRead): boolean {
  return isImported || origins.some(mayRead);
}
