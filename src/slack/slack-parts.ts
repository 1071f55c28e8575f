import type { Limits, MemberParts } from '../app/access.ts';
import type { Prices } from '../app/admin/usage.ts';
import type { JobQueue } from '../app/ask.ts';
import type { SlackDirectory } from './directory.ts';
import type { Workspace } from './workspace.ts';

/** What the listeners and the delivery work with. */
export interface SlackParts extends MemberParts {
  workspace: Workspace;
  directory: SlackDirectory;
  limits: Limits & {
    prices: Prices;
    notifyAfterMs: number;
  };
}

export interface ListenerParts extends SlackParts {
  queue: JobQueue;
  onAck(ms: number): void;
}
