import type { Column, Schema, Table } from '../../sql/schema.ts';
import { type Span, Statement } from '../../sql/statement.ts';
import { isName, unquoted } from '../../sql/tokens.ts';
import { Definition } from './definition.ts';
import { looksPersonal } from './sensitive-names.ts';
import { spread } from './spread.ts';

/**
 * The columns whose values may not be sampled, with all that is computed from them. A view may rename what it reads,
 * so in one that reads something personal, a column counts as personal unless its expression shows that it is not.
 */
export function personalColumns(full: Schema): Set<Column> {
  const marked = spread(
    full,
    (table, column) => column !== undefined && (column.isSensitive === true || looksPersonal(column.name, table.name)),
  );
  const byTable = new Map<Table, Column[]>();

  function personalIn(table: Table): Column[] {
    const known = byTable.get(table);
    if (known) return known;
    // This stands while the table's sources are worked out, in case one of them mentions the table in turn.
    byTable.set(table, table.columns);
    const isSafe = marked.has(table) ? safeColumnTest(table, full, personalIn) : () => true;
    const personal = table.columns.filter((column) => marked.has(column) || !isSafe(column));
    byTable.set(table, personal);
    return personal;
  }
  return new Set(full.tables.flatMap(personalIn));
}

function safeColumnTest(view: Table, full: Schema, personalIn: (table: Table) => Column[]) {
  const definition = new Definition(view.definition ?? '', full.dialect);
  const sources = full.tables.filter((source) => source !== view && definition.mentions(source.name));
  const isPersonalIn = (tables: Table[], name: string) =>
    tables.some((table) => personalIn(table).some((column) => column.name.toLowerCase() === name));
  const isColumn = (name: string) =>
    sources.some(({ columns }) => columns.some((column) => column.name.toLowerCase() === name));

  const statement = new Statement(view.definition ?? '', full.dialect);
  const select = plainSelect(statement);
  if (select?.outputs.length !== view.columns.length) {
    return (column: Column) => {
      const name = column.name.toLowerCase();
      return keepsItsName(statement, name) && isColumn(name) && !isPersonalIn(sources, name);
    };
  }

  const nameAt = (at: number) => {
    const token = statement.tokens[at];
    return isName(token) ? unquoted(token).toLowerCase() : '';
  };
  /** The sources that a name in the FROM clause stands for, as the table's own name or as its alias. */
  const sourcesCalled = (name: string) =>
    sources.filter((source) =>
      statement.some(select.from, (at) => {
        const alias = nameAt(statement.word(at + 1) === 'as' ? at + 2 : at + 1);
        return nameAt(at) === source.name.toLowerCase() && [nameAt(at), alias].includes(name);
      }),
    );
  const readsPersonal = (at: number) => {
    const name = nameAt(at);
    if (!name || statement.word(at + 1) === '.' || statement.word(at - 1) === 'as') return false;
    const named = statement.word(at - 1) === '.' ? sourcesCalled(nameAt(at - 2)) : [];
    // `to_json(u)` and, in PostgreSQL, `u.to_json` take a whole row.
    const takesRow = named.length > 0 ? !isColumn(name) : !isColumn(name) && sourcesCalled(name).length > 0;
    return takesRow || looksPersonal(name) || isPersonalIn(named.length > 0 ? named : sources, name);
  };
  const safe = view.columns.filter((_, place) => !statement.some(select.outputs[place], readsPersonal));
  // One output may be computed from another's alias.
  const unsafeNames = view.columns.filter((column) => !safe.includes(column)).map(({ name }) => name.toLowerCase());
  const usesUnsafeAlias = (at: number) => unsafeNames.includes(nameAt(at)) && !isColumn(nameAt(at));
  return (column: Column) =>
    safe.includes(column) && !statement.some(select.outputs[view.columns.indexOf(column)], usesUnsafeAlias);
}

const SET_OPERATORS = ['union', 'except', 'intersect'];
const BEFORE_A_USE = ['select', 'distinct', ',', 'by', 'where', 'on', 'and', 'or', 'case', 'when', 'from', 'join'];

/** Whether a name is never given to anything else: by an alias, by a list of column names, or by its place in a UNION. */
function keepsItsName(statement: Statement, name: string): boolean {
  const isNamed = (at: number) => {
    const token = statement.tokens[at];
    return token !== undefined && unquoted(token).toLowerCase() === name;
  };
  const startsOutput = (at: number): boolean =>
    statement.word(at - 1) === '.'
      ? startsOutput(at - 2)
      : ['select', 'distinct', ','].includes(statement.word(at - 1));
  return !statement.some(statement.all, (at) => {
    if (SET_OPERATORS.includes(statement.word(at))) return true;
    if (!isNamed(at) || statement.word(at - 1) === '.') return false;
    const { from } = statement.levelOf(at);
    const isInQuery = from === 0 || ['select', 'with'].includes(statement.word(from));
    // MySQL writes every output as `t.name AS name`.
    const isOwnAlias = statement.word(at - 1) === 'as' && isNamed(at - 2) && startsOutput(at - 2);
    return !isInQuery || !(isOwnAlias || BEFORE_A_USE.includes(statement.word(at - 1)));
  });
}

const AFTER_FROM = ['where', 'group', 'having', 'order', 'limit'];
const BEFORE_A_BRACKET = ['from', 'join', 'on', 'using', 'and', 'or', 'not', 'in'];

/** The parts of a single SELECT that names every column that it reads, and whose FROM clause renames none. */
function plainSelect(statement: Statement): { outputs: Span[]; from: Span } | undefined {
  const words = statement.tokens.map((_, at) => statement.word(at));
  const start = words.indexOf('select');
  const top = statement.topLevel({ from: start, to: words.length });
  const fromAt = top.find((at) => words[at] === 'from' && words[at - 1] !== 'distinct');
  if (start < 0 || start !== words.lastIndexOf('select') || fromAt === undefined) return undefined;
  const list = { from: start + 1, to: fromAt };
  const from = { from: fromAt, to: top.find((at) => AFTER_FROM.includes(words[at] ?? '')) ?? words.length };

  const isStar = (at: number) =>
    words[at] === '*' && (['select', 'distinct', 'all', ',', '.'].includes(words[at - 1] ?? '') || at === fromAt - 1);
  const isUnnamed = (at: number) => isStar(at) || words[at] === '#' || words[at] === 'columns';
  const renames = (at: number) =>
    words[at + 1] === '(' && isName(statement.tokens[at]) && !BEFORE_A_BRACKET.includes(words[at] ?? '');
  const isCompound = top.some((at) => SET_OPERATORS.includes(words[at] ?? ''));
  if (isCompound || statement.some(list, isUnnamed) || statement.some(from, renames)) return undefined;
  return { outputs: statement.items(list), from };
}
