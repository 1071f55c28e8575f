import { answerGiven } from '../../answer/parts.ts';
import type { Database } from '../../database/database.ts';
import { grantOf, wholeDatabase } from '../../database/grant.ts';
import { AccessBook } from '../../knowledge/definitions/access-book.ts';
import { DefinitionEditor } from '../../knowledge/definitions/editor.ts';
import { lackSentence } from '../../present/warnings.ts';
import { dayOf } from '../../prompt/wording.ts';
import { QueryError } from '../../sql/query-error.ts';
import { spellTable, tableId } from '../../sql/schema.ts';
import type { Outcome } from '../../store/outcome.ts';
import type { Binding } from '../../store/settings/bindings.ts';
import { type AppParts, type Principal, requireAdmin } from '../access.ts';
import type { Source } from '../query-now.ts';
import { withReader } from '../readers.ts';

const TABLES_COUNTED = 30;
const COUNT_MS = 2000;

/** Opens a database's row access, which holds for every channel that asks it. */
export async function openAccess(parts: AppParts, principal: Principal, database: Database): Promise<AccessBook> {
  await requireAdmin(parts, principal);
  return new AccessBook(new DefinitionEditor(parts.store, database));
}

/** Lines that say what one person gets: their attributes, and how many rows of each limited table. */
export async function previewAccess(parts: AppParts, principal: Principal, database: Database, user: string) {
  const view = await viewAs(parts, principal, { database, grant: wholeDatabase(database) }, user);
  const { access, schema } = view;
  const lines: string[] = [];
  for (const name of access.parameterNames) {
    lines.push(`${name}: ${(await access.attributes.valuesOf(name)).join(', ') || 'not known'}`);
  }
  if (!access.key) return [...lines, `No filter limits ${user}.`];
  for (const table of schema.tables.filter((one) => access.limits(one)).slice(0, TABLES_COUNTED)) {
    const lack = access.lackOf(table);
    const counting = view.run(`SELECT count(*) FROM ${spellTable(table, schema)}`, {
      lifted: 'all',
      limits: { timeoutMs: COUNT_MS },
    });
    const count = await counting.then(
      ({ rows }) => `${Number(rows[0]?.[0]?.text).toLocaleString('en')} rows.`,
      (error) => (error instanceof QueryError ? `not counted. ${error.message}` : Promise.reject(error)),
    );
    lines.push(`${tableId(table, schema)}: ${count}${lack ? ` They are told: ${lackSentence(lack)}` : ''}`);
  }
  return lines;
}

/** Runs plain SQL as one person would get it, within the tables of a channel. */
export async function previewQuery(
  parts: AppParts,
  principal: Principal,
  binding: Binding,
  user: string,
  sql: string,
): Promise<Outcome> {
  const view = await viewAs(
    parts,
    principal,
    { database: parts.databases.get(binding.database), grant: grantOf(binding) },
    user,
  );
  return answerGiven({ view, today: dayOf(new Date(), view.timeZone) }, { sql });
}

async function viewAs(parts: AppParts, principal: Principal, { database, grant }: Source, user: string) {
  await requireAdmin(parts, principal);
  await parts.store.audit.add({ action: 'preview', database: database.name, detail: `as ${user}` });
  return new DefinitionEditor(parts.store, database).view(undefined, await withReader(parts, grant, user));
}
