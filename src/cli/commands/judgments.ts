import { AS_OPERATOR } from '../../app/access.ts';
import { listOverrulings, restoreJudgment } from '../../app/review/judgments.ts';
import type { DatabaseServices } from '../services.ts';
import { textTable } from '../terminal.ts';

export async function list(services: DatabaseServices): Promise<void> {
  const all = await listOverrulings(services, AS_OPERATOR, services.database.name);
  if (all.length === 0) return console.error('Nobody has overruled a judgment on it.');
  const rows = all.map(({ id, madeAt, by, question, answer }) => [
    id,
    madeAt.toISOString(),
    by ?? 'terminal',
    question,
    answer ?? 'NULL',
  ]);
  console.log(textTable(['id', 'when', 'who', 'question', 'answer'], rows, () => false));
}

export async function restore(services: DatabaseServices, id: string): Promise<void> {
  await restoreJudgment(services, AS_OPERATOR, services.database.name, id);
  console.log("Restored. The model's answer counts again.");
}
