import { checkQuestion } from '../../answer/prompter.ts';
import { checkExamples } from '../../app/review/check-examples.ts';
import { tryCorrection } from '../../app/review/corrections.ts';
import { isOutdated, standingWords, verifyExample } from '../../app/review/examples.ts';
import { UserError } from '../../core/errors.ts';
import { readText } from '../../core/read-text.ts';
import type { Database } from '../../database/database.ts';
import { wholeDatabase } from '../../database/grant.ts';
import { exampleLine, readExampleLines } from '../../knowledge/examples/example-file.ts';
import { usableExample } from '../../knowledge/examples/usable-example.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import type { Store } from '../../store/store.ts';
import { printOutcome } from '../print-outcome.ts';
import { withServices } from '../services.ts';
import { printable } from '../terminal.ts';

export const SHORT_ID_CHARS = 10;
const MAX_WAITING = 200;
const OUTDATED = ', but its tables or notes have changed since, so the model is asked until it is verified again';

export function list({ db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const database = databases.find(db);
    const view = await database.view(wholeDatabase(database));
    const examples = await store.review.all(view.name);
    if (examples.length === 0) console.error('There are no examples yet. A 👍 in Slack or an import adds one.');
    for (const example of examples) {
      const usable = await usableExample(view, example);
      const current = { ...example, problem: 'problem' in usable ? usable.problem : null };
      const isReusable = example.level === 'verified' && example.status === 'active';
      printExample(current, isReusable && (await isOutdated(store, database, example)) ? OUTDATED : '');
    }
  });
}

export function review({ db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const database = databases.find(db);
    while (await checkExamples(store, database));
    const { items, total } = await store.review.waiting([database.name], MAX_WAITING);
    for (const item of items) printExample(item);
    if (total === 0) console.error('No example waits for review.');
    if (total > items.length) console.error(`${total - items.length} more follow once these are settled.`);
  });
}

export function verify(id: string, { db }: { db: string }): Promise<void> {
  return withExample(id, db, async (example, store, database) => {
    const usable = await usableExample(await database.view(wholeDatabase(database)), example);
    if ('problem' in usable) throw new UserError(`It no longer runs, so edit or retire it. ${usable.problem}`);
    await verifyExample(store, database, example, null);
    console.log('Verified.');
  });
}

export function retire(id: string, { db }: { db: string }): Promise<void> {
  return withExample(id, db, async (example, store) => {
    await store.review.retire(example);
    console.log('Retired.');
  });
}

export function edit(
  id: string,
  options: { db: string; question?: string; sql?: string; yes?: boolean },
): Promise<void> {
  return withExample(id, options.db, async (example, store, database) => {
    if ((options.question ?? options.sql) === undefined) throw new UserError('Give --question, --sql or both.');
    const { question = example.question, sql = example.sql } = options;
    checkQuestion(question);
    const { status, basisId } = await printOutcome(() => tryCorrection(database, { sql, only: null }));
    if (status !== 'answered') return;
    if (options.yes) await store.review.edit(example, { question, sql, basisId }, null);
    console.error(options.yes ? 'Saved as verified.' : 'Nothing was saved. If that result is right, add --yes.');
  });
}

function withExample(
  id: string,
  db: string,
  use: (example: Reviewed, store: Store, database: Database) => Promise<void>,
): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const database = databases.find(db);
    const [example, another] = await store.review.find(id);
    if (another) throw new UserError('More than one id starts so. Give more of it.');
    if (example?.database !== database.name)
      throw new UserError('This database has no such example. `askrows examples list` shows the ids.');
    await use(example, store, database);
  });
}

function printExample(example: Reviewed, remark = ''): void {
  const { id, question, sql, problem, objections } = example;
  const lines = [
    `${id.slice(0, SHORT_ID_CHARS)}  ${question} (${[standingWords(example) + remark, problem].filter(Boolean).join(': ')})`,
    sql.replace(/^/gm, '    '),
    ...objections.map(({ questionId, comment }) => `  👎 on answer ${questionId}${comment ? `: ${comment}` : ''}`),
  ];
  console.log(printable(lines.join('\n')));
}

export function importFile(file: string, { db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const database = databases.find(db);
    const view = await database.view(wholeDatabase(database));
    const pairs = await readExampleLines(readText(file), view);
    const { id: basisId } = await view.basis();
    const { added } = await store.examples.import(
      view.name,
      pairs.map((pair) => ({ ...pair, basisId })),
    );
    console.log(`Imported ${pairs.length}, of which ${added} new.`);
    for (const pair of pairs) {
      if (!(await store.examples.isRetired(view.name, pair))) continue;
      console.error(
        printable(`This stays retired, until \`askrows examples verify\` brings it back: ${pair.question}`),
      );
    }
  });
}

export function exportAll({ db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const database = databases.find(db);
    const view = await database.view(wholeDatabase(database));
    const teaching = await store.examples.list(view.name);
    const held = (await store.review.all(view.name)).length - teaching.length;
    if (held > 0)
      console.error(`Left out ${held} disputed, in conflict, set aside or retired. See \`askrows examples list\`.`);
    for (const example of teaching) {
      // Its question or its SQL may hold a value of a column that has since been hidden.
      const usable = await usableExample(view, example);
      if ('problem' in usable) console.error(printable(`Left out an example that is set aside: ${usable.problem}`));
      else console.log(exampleLine(example));
    }
  });
}
