import { isDeepStrictEqual } from 'node:util';
import { type Schema, type Table, tableId } from '../../sql/schema.ts';
import type { KnownTable, VisibilityRule } from '../../store/settings/databases.ts';
import type { Store } from '../../store/store.ts';
import type { ReadFirstRows } from './fingerprints.ts';
import { hasAllNames } from './follow-changes.ts';
import { RuleSet } from './rule-set.ts';

/** How many tables with nothing hidden are fingerprinted, so that a protected database is recognised as a whole. */
const WITNESSES = 3;

/** One look at a database. */
export interface Look {
  database: string;
  schema: Schema;
  firstRows: ReadFirstRows;
}

interface Protection {
  rules: VisibilityRule[];
  sharesNoValues: boolean;
  /** This database's tables as they were last seen under another name, which show what was renamed since. */
  known?: KnownTable[];
}

/**
 * `known` with new fingerprints for the tables that have a rule, for those that have the columns of a table with
 * something hidden, and for the widest few. There are none if nothing is protected.
 */
export async function withFingerprints(store: Store, look: Look, known: KnownTable[], added: VisibilityRule[]) {
  const { database, schema, firstRows } = look;
  const rules = new RuleSet([...(await store.visibility.list(database)), ...added]);
  const withHiding = known.filter(({ table }) => rules.hasHidingRule(table));
  const isProtected = withHiding.length > 0 || (await store.options.get(database)).sharing === 'schema';
  const stored = schema.tables.filter((table) => table.kind === 'table');
  const witnesses = stored.toSorted((a, b) => b.columns.length - a.columns.length).slice(0, WITNESSES);
  function isWanted(table: Table): boolean {
    if (rules.hasRule(tableId(table, schema)) || witnesses.includes(table)) return true;
    const names = table.columns.map(({ name }) => name);
    return withHiding.some((one) => hasAllNames(one, names));
  }
  const wanted = isProtected ? stored.filter(isWanted) : [];
  const tables = new Map(wanted.map((table) => [tableId(table, schema), table]));

  const result: KnownTable[] = [];
  for (const one of known) {
    const table = tables.get(one.table);
    const fingerprint = table && ((await firstRows(table))?.fingerprint() ?? one.fingerprint);
    result.push(one.isMissing ? one : { ...one, fingerprint });
  }
  return result;
}

/**
 * What protects this database's data under other names, found by the data itself. So it works where the locations
 * differ: a file that was moved, a second name for a server, or a file that is registered beside its folder.
 * `mayBeFormerName` says whether a database that was never fingerprinted may be judged by its schema alone.
 */
export async function protectionElsewhere(
  { visibility, options }: Store,
  { database, schema, firstRows }: Look,
  mayBeFormerName: (other: string) => boolean,
): Promise<Protection> {
  const byColumns = Map.groupBy(schema.tables, ({ columns }) => JSON.stringify(columns.map(({ name }) => name)));
  const withColumnsOf = ({ columns }: KnownTable) => byColumns.get(JSON.stringify(columns)) ?? [];
  const namesake = (known: KnownTable) => withColumnsOf(known).find((table) => tableId(table, schema) === known.table);

  const found: Protection = { rules: [], sharesNoValues: false };
  for (const other of (await visibility.protectedDatabases()).filter((name) => name !== database)) {
    const known = ((await visibility.knownTables(other)) ?? []).filter(({ isMissing }) => !isMissing);
    const hiding = (await visibility.list(other)).filter(({ visible }) => !visible);
    const printed = known.filter(({ fingerprint }) => fingerprint?.rows);

    let matches = 0;
    for (const theirs of printed) {
      for (const table of withColumnsOf(theirs)) {
        const rows = await firstRows(table);
        if (!isDeepStrictEqual(rows?.fingerprint(theirs.fingerprint?.rows), theirs.fingerprint)) continue;
        if (table === namesake(theirs)) matches += 1;
        const rules = rows?.isDistinctive ? hiding.filter((rule) => rule.table === theirs.table) : [];
        found.rules.push(...rules.map((rule) => ({ ...rule, table: tableId(table, schema) })));
      }
    }

    const isSameDatabase = known.some(({ fingerprint }) => fingerprint)
      ? matches > 0 && matches === printed.length
      : known.filter(namesake).length > known.length / 2 && mayBeFormerName(other);
    if (!isSameDatabase) continue;
    found.rules.push(...hiding);
    found.known ??= known;
    found.sharesNoValues ||= (await options.get(other)).sharing === 'schema';
  }
  return found;
}
