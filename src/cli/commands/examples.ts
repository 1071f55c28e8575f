import { AS_OPERATOR } from '../../app/access.ts';
import {
  editExample,
  exportExamples,
  importExamples,
  listExamples,
  matchExamples,
  retireExample,
  reviewExamples,
  reviewStatus,
  verifyExample,
} from '../../app/review/examples.ts';
import { UserError } from '../../core/errors.ts';
import { readText } from '../../core/read-text.ts';
import type { Database } from '../../database/database.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import { printOutcome } from '../print-outcome.ts';
import { type Services, withDatabase } from '../services.ts';
import { printable } from '../terminal.ts';

export const SHORT_ID_CHARS = 10;
const OUTDATED = ', but its tables or notes have changed since, so the model is asked until it is verified again';

export function list({ db }: { db: string }): Promise<void> {
  return withDatabase(db, async (services, database) => {
    const examples = await listExamples(services, AS_OPERATOR, database);
    if (examples.length === 0) console.error('There are no examples yet. A 👍 in Slack or an import adds one.');
    for (const example of examples) printExample(example, example.isOutdated ? OUTDATED : '');
  });
}

export function review({ db }: { db: string }): Promise<void> {
  return withDatabase(db, async (services, database) => {
    const { items, total } = await reviewExamples(services, AS_OPERATOR, database);
    for (const item of items) printExample(item);
    if (total === 0) console.error('No example waits for review.');
    if (total > items.length) console.error(`${total - items.length} more follow once these are settled.`);
  });
}

export function verify(prefix: string, { db }: { db: string }): Promise<void> {
  return withExample(prefix, db, async (services, { id }, database) => {
    const { problem } = await verifyExample(services, AS_OPERATOR, { id, database });
    if (problem !== null) throw new UserError(`It no longer runs, so edit or retire it. ${problem}`);
    console.log('Verified.');
  });
}

export function retire(prefix: string, { db }: { db: string }): Promise<void> {
  return withExample(prefix, db, async (services, { id }) => {
    await retireExample(services, AS_OPERATOR, id);
    console.log('Retired.');
  });
}

export function edit(
  prefix: string,
  options: { db: string; question?: string; sql?: string; yes?: boolean },
): Promise<void> {
  return withExample(prefix, options.db, async (services, example, database) => {
    if ((options.question ?? options.sql) === undefined) throw new UserError('Give --question, --sql or both.');
    const { question = example.question, sql = example.sql, yes: isConfirmed = false } = options;
    const ref = { id: example.id, database };
    const { status } = await printOutcome(() =>
      editExample(services, AS_OPERATOR, ref, { question, sql, isConfirmed }),
    );
    if (status !== 'answered') return;
    console.error(isConfirmed ? 'Saved as verified.' : 'Nothing was saved. If that result is right, add --yes.');
  });
}

export function importFile(file: string, { db }: { db: string }): Promise<void> {
  return withDatabase(db, async (services, database) => {
    const { count, added, retired } = await importExamples(services, AS_OPERATOR, database, readText(file));
    console.log(`Imported ${count}, of which ${added} new.`);
    for (const { question } of retired) {
      console.error(printable(`This stays retired, until \`askrows examples verify\` brings it back: ${question}`));
    }
  });
}

export function exportAll({ db }: { db: string }): Promise<void> {
  return withDatabase(db, async (services, database) => {
    const { lines, problems, notTeaching } = await exportExamples(services, AS_OPERATOR, database);
    if (notTeaching > 0) {
      console.error(
        `Left out ${notTeaching} disputed, in conflict, set aside or retired. See \`askrows examples list\`.`,
      );
    }
    for (const problem of problems) console.error(printable(`Left out an example that is set aside: ${problem}`));
    for (const line of lines) console.log(line);
  });
}

function withExample(
  prefix: string,
  db: string,
  use: (services: Services, example: Reviewed, database: Database) => Promise<void>,
): Promise<void> {
  return withDatabase(db, async (services, database) => {
    const [example, another] = await matchExamples(services, AS_OPERATOR, prefix);
    if (another) throw new UserError('More than one id starts so. Give more of it.');
    if (example?.database !== database.name)
      throw new UserError('This database has no such example. `askrows examples list` shows the ids.');
    await use(services, example, database);
  });
}

function printExample(example: Reviewed, remark = ''): void {
  const { id, question, sql, problem, objections } = example;
  const lines = [
    `${id.slice(0, SHORT_ID_CHARS)}  ${question} (${[reviewStatus(example) + remark, problem].filter(Boolean).join(': ')})`,
    sql.replace(/^/gm, '    '),
    ...objections.map(({ questionId, comment }) => `  👎 on answer ${questionId}${comment ? `: ${comment}` : ''}`),
  ];
  console.log(printable(lines.join('\n')));
}
