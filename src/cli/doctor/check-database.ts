import type { Database } from '../../database/database.ts';
import { wholeDatabase } from '../../database/grant.ts';
import { type Finding, ok, problem, warning } from './finding.ts';

export async function* checkDatabase(database: Database): AsyncGenerator<Finding> {
  const { tables, hidden, caveats, brokenViews, unreadable, sharing } = await database.overview();
  if (tables.length === 0) yield problem('No table can be read. Check its rights, and what is hidden.');
  else {
    await (await database.view(wholeDatabase(database))).run('SELECT 1');
    yield ok(`${tables.length} ${tables.length === 1 ? 'table' : 'tables'}, at sharing level ${sharing}.`);
  }
  if (hidden.length > 0) yield ok(`Hidden: ${hidden.join(', ')}.`);
  yield* [...new Set(caveats), ...brokenViews].map(warning);
  yield* unreadable.map(problem);

  const rights = await database.rights();
  if (rights?.excess.length === 0) yield ok('The login can only read.');
  else if (rights) {
    const advice = 'askrows does not use those rights, but a login without them is safer. To make one:';
    yield warning([`The login can ${rights.excess.join('; ')}.`, advice, ...rights.readOnlySetUp].join('\n'));
  }
}
