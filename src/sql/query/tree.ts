import type { Column, Table } from '../schema.ts';
import type { Clause, Cte } from '../select-clauses.ts';
import type { Span, Statement } from '../statement.ts';
import type { Token } from '../tokens.ts';

// The types of a bound query: first its scopes and their sources, and then the expressions in them.

/**
 * One SELECT, UNION or VALUES, with every name in it resolved. Scopes form a tree: a CTE is bound anew for each place
 * that reads it, so each scope has one reader, and two reads of a table are always two different sources.
 */
export interface Scope {
  /** A `union` is any set operation, a query in brackets with its own ORDER BY, or the `t` of `x IN t`. PIVOT is `unknown`. */
  kind: 'select' | 'union' | 'values' | 'unknown';
  /** The whole query, whose tokens all spans count. */
  statement: Statement;
  /** Its tokens, without the WITH clause before it. */
  span: Span;
  /** Where its clauses are, without their keywords. Only `limit` has them. */
  clauses: Partial<Record<Clause, Span>>;
  /** What takes its rows: an item of a FROM clause, a subquery in an expression, or the union that it is an arm of. */
  reader?: { source: Source } | { subquery: Subquery } | { union: Scope };
  /** The scope whose columns it may use, as a correlated subquery does. */
  outer?: Scope;
  sources: Source[];
  outputs: Output[];
  /** There may be more outputs than those listed, as for a star over a table function. */
  hasUnknownOutputs: boolean;
  where?: Expression;
  /** What it groups by. Aliases, positions and `ALL` are replaced by what they stand for. */
  groups: Expression[];
  /** It has ROLLUP, CUBE or GROUPING SETS, and so rows for subtotals. */
  hasSubtotals: boolean;
  /** The calls that combine the rows of its groups. Window functions are not among them. */
  aggregates: Call[];
  /** It has groups or aggregates. With aggregates alone, all its rows are one group. */
  isGrouped: boolean;
  having?: Expression;
  qualify?: Expression;
  isDistinct: boolean;
  distinctOn: Expression[];
  order: SortKey[];
  /** The names of outputs that `groups`, `distinctOn` and `order` have replaced, where they were written. */
  outputKeys: OutputReference[];
  limit?: Limit;
  /** The queries that a union combines. */
  arms: Scope[];
  /** What stands before each arm after the first, such as `union all` or `except`. */
  operators: string[];
}

export interface Output {
  /** Its alias or its column's name. It is empty where the engine makes one up. */
  name: string;
  alias?: Token;
  expression: Expression;
}

export interface SortKey {
  /** What is sorted by. An alias or a position is replaced by what it stands for. */
  expression: Expression;
  /** The key as it was written, without its direction. */
  written: Span;
  /** The same with its direction. */
  whole: Span;
  isDescending: boolean;
  nulls?: 'first' | 'last';
}

export interface Limit {
  /** Infinite if there is only an offset. Both numbers are undefined where they are not plain ones. */
  count?: number;
  offset?: number;
  keepsTies: boolean;
  /** What it reads where its numbers are not plain ones, such as a subquery. */
  expression?: Expression;
}

export type JoinKind = 'inner' | 'left' | 'right' | 'full' | 'semi' | 'anti' | 'asof' | 'positional';

/** An item of a FROM clause. It reads a `table`, a `query` or a `call`, or else a name that means nothing. */
export interface Source {
  scope: Scope;
  /** The name that the query calls it by. */
  name?: Token;
  /** The name of its table or CTE as it was written, and the schema's before that. */
  tableName?: Token;
  schemaName?: Token;
  table?: Table;
  /** A subquery or a CTE. A CTE's use of itself has none. */
  query?: Scope;
  cte?: Cte;
  /** A table function, such as `generate_series(1, 3)`. */
  call?: Expression;
  /** The `(a, b)` of `… AS t (a, b)` or `WITH t (a, b)`, without the brackets. */
  columnList?: Span;
  /** What follows its alias, such as TABLESAMPLE or PIVOT, if that may change its rows. */
  modifier?: Span;
  /** The first source and one after a comma are `inner`. */
  join: JoinKind;
  /** The parts of its ON clause, or the comparisons that USING or NATURAL implies. */
  conditions: Expression[];
  fields: Field[];
  hasUnknownFields: boolean;
  /** The words that join it, the source with its alias, the condition after ON, and all of these together. */
  spans: { words: Span; source: Span; on?: Span; whole: Span };
}

/** One column of one source. There is one object for each, so they can be compared by identity. */
export interface Field {
  source: Source;
  name: string;
  type: ValueType;
  /** The table's column, or the output of the subquery or CTE. */
  column?: Column;
  output?: Output;
  /** USING or NATURAL has merged it with its namesake, so `*` and a bare name mean the other. */
  isMerged?: boolean;
}

/** The kind of value that an expression gives, whatever its engine calls it. */
export type ValueType =
  | 'integer'
  | 'decimal'
  | 'float'
  | 'text'
  | 'boolean'
  | 'date'
  | 'timestamp'
  | 'time'
  | 'interval'
  | 'list'
  | 'unknown';

interface Node {
  /** Its tokens, without any brackets round it. */
  span: Span;
  /** The same with those brackets. */
  outerSpan: Span;
  scope: Scope;
  type: ValueType;
  parent?: Expression;
  /** Every expression directly inside this one, except those of a subquery. */
  operands: Expression[];
  /** Set where the query only implies the expression, as `*` and USING do. `span` is then that of what implies it. */
  impliedSql?: string;
}

export interface Literal extends Node {
  kind: 'literal';
  /** Without its quotes. A boolean is `true` or `false`, and a bare unit, as in `extract(year FROM t)`, is text. */
  value: string | null;
}

export interface ColumnReference extends Node {
  kind: 'column';
  name: string;
  nameToken?: Token;
  qualifier?: Token;
  /** What it reads, which may belong to an enclosing scope. */
  field?: Field;
  /** It is `unknown` where a source whose columns are not known, such as a table function, may have the name. */
  resolution: 'found' | 'unknown' | 'missing' | 'ambiguous';
}

/** A use of one of its own scope's outputs, by alias or by position. */
export interface OutputReference extends Node {
  kind: 'alias';
  output: Output;
}

/** Whole rows: the `*` of `count(*)`, or the `t` of `row_to_json(t)`. A star in a select list becomes columns. */
export interface WholeRow extends Node {
  kind: 'row';
  source?: Source;
}

export interface Window {
  partition: Expression[];
  order: SortKey[];
  /** From ROWS, RANGE or GROUPS on. */
  frame?: Span;
}

export interface Call extends Node {
  kind: 'call';
  /** In lower case. `CURRENT_DATE` is a call too. */
  name: string;
  /** Those of `extract(year FROM t)` and `substring(a FROM 1 FOR 2)` are in the order of the text. */
  args: Expression[];
  isDistinct: boolean;
  /** It combines the rows of a group or, if it has a `window`, those of the window. */
  isAggregate: boolean;
  /** An ORDER BY among the arguments, or that of WITHIN GROUP. */
  order: SortKey[];
  filter?: Expression;
  window?: Window;
}

/** `CAST(a AS t)`, `a::t`, or a typed constant such as `DATE '2026-01-01'`. */
export interface Cast extends Node {
  kind: 'cast';
  operand: Expression;
  /** In lower case, as it was written. */
  typeName: string;
}

/** `INTERVAL 3 DAY`, or with no unit, `INTERVAL '3 days'`. */
export interface Interval extends Node {
  kind: 'interval';
  amount: Expression;
  unit?: string;
}

/** Arithmetic or another operator, such as `||`, `->>`, `at time zone`, `collate`, `[]` or `.`. A sign has one operand. */
export interface Operation extends Node {
  kind: 'operation';
  operator: string;
}

/** `a AND b AND c` is one node with three operands. */
export interface Logic extends Node {
  kind: 'and' | 'or' | 'not';
}

export type Comparator = '=' | '<' | '<=' | '>' | '>=' | 'is' | 'in' | 'between' | 'like' | 'ilike' | 'matches';

/**
 * A test in one normal form. `<>` is a negated `=`, `IS DISTINCT FROM` a negated `is`, and `= ANY` is `in`. A constant
 * on the left changes sides, so `5 < a` is `a > 5`. Regular expressions and other patterns are `matches`.
 */
export interface Comparison extends Node {
  kind: 'comparison';
  operator: Comparator;
  isNegated: boolean;
  left: Expression;
  /** Two for BETWEEN. For IN, the items, or one subquery or list. Otherwise one. */
  right: Expression[];
  quantifier?: 'any' | 'all';
  /** What follows a pattern's ESCAPE. */
  escape?: Expression;
}

/** CASE in either form, or `if(a, b, c)`. */
export interface Case extends Node {
  kind: 'case';
  branches: { when: Expression; result: Expression }[];
  otherwise?: Expression;
}

export interface Subquery extends Node {
  kind: 'subquery' | 'exists';
  query: Scope;
}

/** A column of a UNION or of VALUES, whose value is that of any one of its `parts`. */
export interface Combined extends Node {
  kind: 'combined';
  parts: Expression[];
}

/** A `list` is a row or an array. Syntax that is not known is `unknown`, with its columns and subqueries as operands. */
export interface Other extends Node {
  kind: 'list' | 'unknown';
}

export type Expression =
  | Literal
  | ColumnReference
  | OutputReference
  | WholeRow
  | Call
  | Cast
  | Interval
  | Operation
  | Logic
  | Comparison
  | Case
  | Subquery
  | Combined
  | Other;
