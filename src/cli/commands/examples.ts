import { AS_OPERATOR } from '../../app/access.ts';
import * as examples from '../../app/review/examples.ts';
import { UserError } from '../../core/errors.ts';
import { readText } from '../../core/read-text.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import { printOutcome } from '../print-outcome.ts';
import type { DatabaseServices } from '../services.ts';
import { printable, SHORT_ID_CHARS } from '../terminal.ts';

type EditOptions = { question?: string; sql?: string; yes?: boolean };

const OUTDATED = ', but its tables or notes have changed since, so the model is asked until it is verified again';

export async function list(services: DatabaseServices): Promise<void> {
  const all = await examples.listExamples(services, AS_OPERATOR, services.database);
  if (all.length === 0) console.error('There are no examples yet. A 👍 in Slack or an import adds one.');
  for (const example of all) printExample(example, example.isOutdated ? OUTDATED : '');
}

export async function review(services: DatabaseServices): Promise<void> {
  const { items, total } = await examples.reviewExamples(services, AS_OPERATOR, services.database);
  for (const item of items) printExample(item);
  if (total === 0) console.error('No example waits for review.');
  if (total > items.length) console.error(`${total - items.length} more follow once these are settled.`);
}

export async function verify(services: DatabaseServices, prefix: string): Promise<void> {
  const { id } = await findExample(services, prefix);
  const { problem } = await examples.verifyExample(services, AS_OPERATOR, { id, database: services.database });
  if (problem !== null) throw new UserError(`It no longer runs, so edit or retire it. ${problem}`);
  console.log('Verified.');
}

export async function retire(services: DatabaseServices, prefix: string): Promise<void> {
  const { id } = await findExample(services, prefix);
  await examples.retireExample(services, AS_OPERATOR, id);
  console.log('Retired.');
}

export async function edit(services: DatabaseServices, prefix: string, options: EditOptions): Promise<void> {
  const example = await findExample(services, prefix);
  if ((options.question ?? options.sql) === undefined) throw new UserError('Give --question, --sql or both.');
  const { question = example.question, sql = example.sql, yes: isConfirmed = false } = options;
  const ref = { id: example.id, database: services.database };
  const change = { question, sql, isConfirmed };
  const { status } = await printOutcome(examples.editExample(services, AS_OPERATOR, ref, change));
  if (status !== 'answered') return;
  console.error(isConfirmed ? 'Saved as verified.' : 'Nothing was saved. If that result is right, add --yes.');
}

export async function importFile(services: DatabaseServices, file: string): Promise<void> {
  const text = readText(file);
  const { count, added, retired } = await examples.importExamples(services, AS_OPERATOR, services.database, text);
  console.log(`Imported ${count}, of which ${added} new.`);
  for (const { question } of retired) {
    console.error(printable(`This stays retired, until \`askrows examples verify\` brings it back: ${question}`));
  }
}

export async function exportAll(services: DatabaseServices): Promise<void> {
  const { lines, problems, notTeaching } = await examples.exportExamples(services, AS_OPERATOR, services.database);
  if (notTeaching > 0)
    console.error(
      `Left out ${notTeaching} disputed, in conflict, set aside or retired. See \`askrows examples list\`.`,
    );
  for (const problem of problems) console.error(printable(`Left out an example that is set aside: ${problem}`));
  for (const line of lines) console.log(line);
}

async function findExample(services: DatabaseServices, prefix: string): Promise<Reviewed> {
  const [example, another] = await examples.matchExamples(services, AS_OPERATOR, prefix);
  if (another) throw new UserError('More than one id starts so. Give more of it.');
  if (example?.database === services.database.name) return example;
  throw new UserError('This database has no such example. `askrows examples list` shows the ids.');
}

function printExample(example: Reviewed, remark = ''): void {
  const { id, question, sql, problem, objections } = example;
  const lines = [
    `${id.slice(0, SHORT_ID_CHARS)}  ${question} (${[examples.reviewStatus(example) + remark, problem].filter(Boolean).join(': ')})`,
    sql.replace(/^/gm, '    '),
    ...objections.map(({ questionId, comment }) => `  👎 on answer ${questionId}${comment ? `: ${comment}` : ''}`),
  ];
  console.log(printable(lines.join('\n')));
}
