import type pg from 'pg';
import { QueryError } from '../../sql/query-error.ts';
import { isName, keyword, type Token, tokenKey } from '../../sql/tokens.ts';
import { describe } from './describe.ts';
import { baseDialect } from './dialect.ts';
import { COMPUTING_EXTENSIONS, FUNCTIONS } from './words.ts';

interface Suspect {
  id: number;
  kind: 'function' | 'operator';
  name: string;
  isBuiltIn: boolean;
}

/** Objects below this id come with the server. */
export const FIRST_ADDED_ID = 16384;

// A read-only transaction lets volatile built-ins write files and end sessions, on a login that has the right.
// An extension may extend what is allowed to its own types, and so may the constructors that come with a range type.
const SUSPECTS = `
  WITH owned AS NOT MATERIALIZED (
    SELECT d.classid, d.objid, e.extname FROM pg_depend d LEFT JOIN pg_extension e ON e.oid = d.refobjid
    WHERE d.deptype IN ('e', 'i'))
  SELECT p.oid AS id, 'function' AS kind, p.proname AS name, p.oid < ${FIRST_ADDED_ID} AS "isBuiltIn" FROM pg_proc p
  WHERE p.proname = ANY ($1::name[]) AND CASE
    WHEN p.oid < ${FIRST_ADDED_ID} THEN p.provolatile = 'v' AND p.proname <> ALL ($2::name[] || 'pg_sleep'::name)
    ELSE p.provolatile = 'v' OR NOT EXISTS (
      SELECT FROM owned WHERE classid = 'pg_proc'::regclass AND objid = p.oid
        AND (p.proname = ANY ($2::name[]) OR extname = ANY ($3::name[]))) END
  UNION ALL
  SELECT c.castfunc, 'function', c.castfunc::regproc::text, false FROM pg_cast c
  WHERE c.oid >= ${FIRST_ADDED_ID} AND c.castfunc <> 0
    AND NOT EXISTS (SELECT FROM owned WHERE classid = 'pg_cast'::regclass AND objid = c.oid)
  UNION ALL
  SELECT o.oid, 'operator', o.oprname, false FROM pg_operator o
  WHERE o.oid >= ${FIRST_ADDED_ID}
    AND NOT EXISTS (SELECT FROM owned WHERE classid = 'pg_operator'::regclass AND objid = o.oid)`;

/** The functions and operators that a query must not call, and that its names or types might lead to. */
export async function findSuspects(client: pg.PoolClient, tokens: Token[]): Promise<Suspect[]> {
  const mayBeCalled = (index: number) => keyword(tokens[index - 1]) === '.' || keyword(tokens[index + 1]) === '(';
  const called = tokens.filter((token, index) => isName(token) && mayBeCalled(index));
  const names = [...new Set(called.map((token) => tokenKey(token, baseDialect)))];
  const allowed = names.filter((name) => FUNCTIONS.has(name));
  return (await client.query<Suspect>(SUSPECTS, [names, allowed, COMPUTING_EXTENSIONS])).rows;
}

/**
 * `lower(x)`, `x.lower` and `x + 1` may mean a user's function, depending on types. Only the server knows, and its
 * parse tree is the one place where it says so without running anything. The tree leaves views unopened.
 */
export async function refuseSuspects(client: pg.PoolClient, sql: string, suspects: Suspect[]): Promise<void> {
  if (suspects.length === 0) return;
  let tree = '';
  const onNotice = ({ detail }: { detail?: string }) => (tree += detail ?? '');
  await client.query('SET LOCAL debug_pretty_print = off; SET LOCAL client_min_messages = log');
  await client.query('SET LOCAL debug_print_parse = on');
  client.on('notice', onNotice);
  await describe(client, sql).finally(() => client.off('notice', onNotice));
  await client.query('SET LOCAL debug_print_parse = off; SET LOCAL client_min_messages = error');
  if (!tree.includes('{QUERY')) {
    throw new QueryError('not-allowed', 'The server did not say which functions the query calls, so it was not run.');
  }

  const fields = tree.matchAll(/:(?:funcid|aggfnoid|winfnoid|tsmhandler|opnos?|eqop|sortop)\s+(\d+|\(o[\s\d]+)/g);
  const ids = new Set(Array.from(fields, ([field]) => field.match(/\d+/g) ?? []).flat());
  const used = suspects.find(({ id }) => ids.has(String(id)));
  if (used?.isBuiltIn) throw new QueryError('not-read-only', `The function ${used.name} does more than read data.`);
  if (!used) return;
  throw new QueryError(
    'not-allowed',
    `The query would call this database's own ${used.kind} ${used.name}, which is not available here. ` +
      'Use built-in ones, with casts to the types that they take.',
  );
}
