import { STORE_SCHEMA } from '../../network/postgres-pool.ts';
import { applyEdits } from '../../sql/edit.ts';
import { sameTable, type Table } from '../../sql/schema.ts';
import { isName, keyword, type Token, tokenize, tokenKey } from '../../sql/tokens.ts';
import { baseDialect } from './dialect.ts';
import type { Source } from './read-sources.ts';

/** Built-ins that run SQL from a string, or that show stored values without naming their table. */
const UNTRACEABLE = /_to_xml|^ts_(stat|rewrite)$|^pg_(stats|statistic|stat_activity|stat_statements|read_)/;

interface Reading {
  /** Null when it cannot be told what the source reads. */
  text: string | null;
  next: Source[];
  readsStore: boolean;
}

/**
 * Gives each view and generated column a text that names all it draws on, also through functions, partitions and
 * views that the login cannot see. A view of the store is left out.
 */
export function addDefinitions(tables: Table[], sources: Source[]): Table[] {
  const byName = Map.groupBy(sources, (source) => source.name);
  const operators = sources.filter(({ kind }) => kind === 'operator');
  const listedViews = new Set(tables.flatMap((table) => own(table, 'view')));
  const readings = new Map<Source, Reading>();

  function own(table: Table, kind: Source['kind']): Source[] {
    return byName.get(table.name)?.filter((source) => source.kind === kind && sameTable(source, table)) ?? [];
  }

  function read(source: Source): Reading {
    const sql = [source.sql, source.uses].filter(Boolean).join('\n, ');
    const tokens = tokenize(sql, baseDialect);
    const named = tokens.map((token) => byName.get(nameOf(token)) ?? []);
    const touchesDot = (index: number) => keyword(tokens[index - 1]) === '.';
    const mayBeCall = (index: number) => touchesDot(index) || keyword(tokens[index + 1]) === '(';
    const next = named.flatMap((found, index) =>
      found.filter((other) => (other.kind === 'function' ? mayBeCall(index) : other.kind === 'view')),
    );
    const isTraceable = (token: Token, index: number) =>
      token.kind !== 'unclosed' &&
      !UNTRACEABLE.test(nameOf(token)) &&
      !(source.kind === 'function' && keyword(token) === 'execute' && !touchesDot(index));
    return {
      text: source.sql !== null && tokens.every(isTraceable) ? withParents(sql, tokens, named) : null,
      next: [...next, ...operators.filter(({ name }) => sql.includes(name))],
      readsStore: tokens.some((token, index) => nameOf(token) === STORE_SCHEMA && touchesDot(index + 2)),
    };
  }

  /** Hiding follows a listed view by itself, so only the search for the store goes on through one. */
  function reach(start: Source, isFollowed: (source: Source) => boolean): Reading[] {
    const reached = new Set([start]);
    const found: Reading[] = [];
    for (const source of reached) {
      const reading = readings.get(source) ?? read(source);
      readings.set(source, reading);
      found.push(reading);
      for (const other of reading.next.filter(isFollowed)) reached.add(other);
    }
    return found;
  }

  function define(source: Source): string | null {
    const texts = reach(source, (other) => !listedViews.has(other)).map(({ text }) => text);
    return texts.includes(null) ? null : texts.filter(Boolean).join('\n;\n');
  }

  return tables.flatMap((table) => {
    const [view] = own(table, 'view');
    if (view && reach(view, () => true).some(({ readsStore }) => readsStore)) return [];
    const generated = own(table, 'column');
    const everyColumn = () => table.columns.map(({ name }) => baseDialect.quoteName(name)).join(', ');
    const columns = table.columns.map((column) => {
      const source = generated.find((candidate) => candidate.column === column.name);
      return source ? { ...column, definition: define(source) ?? everyColumn() } : column;
    });
    return { ...table, columns, definition: table.kind === 'view' ? (view ? define(view) : null) : undefined };
  });
}

/** Hiding knows a partition only by its parent's name, so the text is repeated with that in its place. */
function withParents(sql: string, tokens: Token[], named: Source[][]): string {
  const renames = tokens.flatMap(({ start, end }, index) => {
    const parents = named[index]?.filter(({ kind }) => kind === 'child').map((child) => child.sql ?? '');
    return Array.from(new Set(parents), (text) => ({ start, end, text }));
  });
  const copies = Array.from(Map.groupBy(renames, ({ text }) => text).values(), (edits) => applyEdits(sql, edits));
  return [sql, ...copies].join('\n;\n');
}

function nameOf(token: Token): string {
  return isName(token) ? tokenKey(token, baseDialect) : '';
}
