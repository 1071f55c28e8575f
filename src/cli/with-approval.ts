import type { Confirm, Outcome } from '../answer/outcome.ts';
import type { Blending } from '../answer/run-sql.ts';
import { startProgressBar } from '../model/local/progress-bar.ts';
import { addUsage } from '../model/model.ts';
import { printable } from './printable.ts';
import { openLines, type ReadLine } from './read-lines.ts';

export interface Approval {
  yes?: boolean;
  /** From a caller that is reading the terminal already. */
  readLine?: ReadLine;
}

type Attempt = (extra: { approved?: Confirm; onProgress: Blending['onProgress'] }) => Promise<Outcome>;

/** Fewer calls than this are over before a bar would help. */
const LONG_RUN_CALLS = 10;

/** Shows a long run's progress, and asks at the terminal before one that needs many model calls. */
export async function withApproval(attempt: Attempt, { yes, readLine }: Approval = {}): Promise<Outcome> {
  let bar: { total: number; show(fraction: number): void } | undefined;
  const onProgress: Blending['onProgress'] = ({ done, total }) => {
    if (total < LONG_RUN_CALLS) return;
    if (bar?.total !== total) bar = { total, show: startProgressBar(`Reading ${total} values`, console.error) };
    bar.show(done / total);
  };

  let outcome = await attempt({ onProgress });
  while (outcome.status === 'confirm') {
    if (!yes && !process.stdin.isTTY) return { ...outcome, message: `${outcome.message} Add --yes to go ahead.` };
    if (!yes && !(await agrees(outcome, readLine)))
      return { status: 'declined', message: 'Cancelled.', usage: outcome.usage };
    const { usage } = outcome;
    outcome = await attempt({ approved: outcome, onProgress });
    outcome.usage = addUsage(usage, outcome.usage);
  }
  return outcome;
}

async function agrees({ sql, message }: Confirm, readLine?: ReadLine): Promise<boolean> {
  const lines = readLine ? { readLine, close() {} } : openLines();
  const reply = await lines.readLine(`${printable(sql)}\n\n${message} Go ahead? [y/N] `);
  lines.close();
  return /^y/i.test(reply?.trim() ?? '');
}
