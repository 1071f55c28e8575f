import type { Logger } from 'pino';
import { lookUpIsPublic, type MemberParts } from '../app/access.ts';
import { checkExamples } from '../app/review/check-examples.ts';
import { loggableError } from '../core/errors.ts';
import { shuffled } from '../core/shuffled.ts';
import type { Store } from '../store/store.ts';
import { takeTurns } from './background.ts';

const IDLE_MS = 60_000;
// Leaves the databases to questions between two slices.
const BUSY_MS = 1000;
// conversations.info allows 50 calls a minute, and answers need most of them.
const MAX_LOOKUPS = 10;

/** Checks examples against their databases, and follows their channels between public and private. */
export function startUpkeep(parts: MemberParts): { stop(): Promise<void> } {
  return takeTurns(parts, [
    { name: 'upkeep', work: async (signal) => ((await checkAll(parts, signal)) ? BUSY_MS : IDLE_MS) },
    { name: 'origins', work: () => followChannels(parts).then(() => IDLE_MS) },
  ]);
}

async function checkAll({ store, databases, logger }: MemberParts, signal: AbortSignal): Promise<boolean> {
  let hasMore = false;
  for (const name of await store.checks.databases()) {
    if (!databases.names().includes(name)) continue;
    try {
      if (await checkExamples(store, databases.get(name), signal)) hasMore = true;
    } catch (error) {
      if (signal.aborted) return true;
      // The message is left out, as it may quote a cell.
      logger.warn(
        { database: name, error: { ...loggableError(error), message: undefined } },
        'Could not check examples',
      );
    }
  }
  return hasMore;
}

async function followChannels(parts: MemberParts): Promise<void> {
  const { origins } = parts.store;
  const known = await origins.channels();
  if (known.length === 0) return;
  const channels = await parts.directory.channelsOf();
  for (const { channelId, isPublic } of known) {
    const now = channels.get(channelId);
    if (now && now.isPublic !== isPublic) await origins.setPublic(channelId, now.isPublic);
  }
  const unlisted = known.filter(({ channelId, isPublic }) => isPublic && !channels.has(channelId));
  for (const { channelId } of [...shuffled(unlisted, String(Date.now()))].slice(0, MAX_LOOKUPS)) {
    // Without an answer it waits for the next look, as trying at once would use up the calls.
    if ((await lookUpIsPublic(parts, channelId)) === false) await origins.setPublic(channelId, false);
  }
}

const DAY_MS = 86_400_000;
const EXPIRY_IDLE_MS = 3_600_000;

/** How many days things are kept, or infinity. `results` also covers cache entries. */
export interface Retention {
  results: number;
  audit: number;
}

/** Erases stored results, cache entries and the audit trail's entries once they are too old. */
export function startExpiry(parts: { store: Store; logger: Logger }, days: Retention): { stop(): Promise<void> } {
  const { expiry, audit } = parts.store;
  const chores = [
    { name: 'expiry', keepDays: days.results, eraseSome: expiry.eraseSome },
    { name: 'audit-expiry', keepDays: days.audit, eraseSome: audit.eraseSome },
  ]
    .filter(({ keepDays }) => Number.isFinite(keepDays))
    .map(({ name, keepDays, eraseSome }) => ({
      name,
      work: async () => ((await eraseSome(new Date(Date.now() - keepDays * DAY_MS))) ? 0 : EXPIRY_IDLE_MS),
    }));
  return takeTurns(parts, chores);
}
