import type { Logger } from 'pino';
import type { Prices } from '../app/admin/usage.ts';
import type { JobQueue } from '../app/ask.ts';
import type { Databases } from '../database/databases.ts';
import type { Store } from '../store/store.ts';
import type { SlackDirectory } from './directory.ts';
import type { Workspace } from './workspace.ts';

/** What the listeners and the delivery work with. */
export interface SlackParts {
  workspace: Workspace;
  directory: SlackDirectory;
  store: Store;
  databases: Databases;
  logger: Logger;
  limits: {
    questionsPerHour: number;
    dailyTokens: number;
    promptTokens: number;
    prices: Prices;
    notifyAfterMs: number;
  };
}

export interface ListenerParts extends SlackParts {
  queue: JobQueue;
  onAck(ms: number): void;
}
