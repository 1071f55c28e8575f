import { type ParsedQuery, parseQuery, statementTokens } from './parse.ts';
import { type Relation, resolveReferences } from './references.ts';
import type { Column, EngineDialect, Schema, Table } from './schema.ts';
import { type Joined, joinsIn, outerSelect, type Select, selectAt, selectsIn, splitAlias } from './select-clauses.ts';
import { contains, indexesOf, type Span, Statement } from './statement.ts';
import { foldedText, isName, type Token } from './tokens.ts';

/** An item of a FROM clause. */
export interface Source extends Joined {
  /** The table that it reads. A CTE, a subquery or a function has none. */
  stored?: Table;
}

/** A SELECT with the items of its FROM clause. */
export interface Block extends Select {
  sources: Source[];
}

/** A place where a query names a column of a table. */
export interface Field {
  span: Span;
  source: Source;
  table: Table;
  column: Column;
}

export function sameField(a: Field | undefined, b: Field | undefined): boolean {
  return a !== undefined && a.source === b?.source && a.column === b.column;
}

/** A statement whose SELECTs, tables and columns are known. Throws a `QueryError` for SQL that cannot be parsed. */
export class Query extends Statement {
  declare readonly dialect: EngineDialect;
  readonly schema: Schema;
  readonly parsed: ParsedQuery;
  readonly relations: Relation[];
  readonly blocks: Block[];
  /** The SELECT whose rows are the result, unless several are combined. */
  readonly main?: Block;

  constructor(sql: string, schema: Schema) {
    super(sql, schema.dialect);
    this.schema = schema;
    // The guard limits the length of what is run.
    this.parsed = parseQuery(sql, schema.dialect, statementTokens(sql, schema.dialect, Number.POSITIVE_INFINITY));
    this.relations = resolveReferences(this.parsed, schema).relations;
    const stored = ({ table }: Joined) => this.relations.find(({ name }) => name.start === table?.start)?.table;
    const sourcesOf = ({ from }: Select) => joinsIn(this, from).map((item) => ({ ...item, stored: stored(item) }));
    this.blocks = selectsIn(this).map((select) => ({ ...select, sources: sourcesOf(select) }));
    this.main = this.blocks.find(({ whole, isArm }) => !isArm && this.levelOf(whole.from).from === 0);
  }

  /** Where any of the words occurs in a span, at any depth. */
  find(span: Span | undefined, ...words: string[]): number[] {
    return indexesOf(span).filter((index) => words.includes(this.word(index)));
  }

  /** The tokens of a span that belong to this SELECT, and not to its subqueries. */
  own(block: Block, span: Span = block.whole): number[] {
    const inner = this.blocks.filter((other) => other !== block && contains(block.whole, other.whole.from));
    return indexesOf(span).filter((index) => !inner.some(({ whole }) => contains(whole, index)));
  }

  isSubquery(span: Span): boolean {
    return this.isBracketed(span) && this.startsQuery(span.from + 1) && this.word(span.from + 1) !== 'values';
  }

  /** The span without any brackets round it, except those of a subquery. */
  bare(span: Span): Span {
    return this.isBracketed(span) && !this.isSubquery(span) ? this.bare(this.inside(span.from)) : span;
  }

  /** A text that is equal for two spellings of the same expression. */
  key(span: Span): string {
    const { from, to } = this.bare(span);
    return this.tokens
      .slice(from, to)
      .map((token) => (token.kind === 'string' ? token.text : foldedText(token)))
      .join(' ');
  }

  /** The column that a span names, if that is all it does and there is no doubt which. */
  field(written: Span): Field | undefined {
    const span = this.bare(written);
    const isQualified = span.to - span.from === 3 && this.word(span.from + 1) === '.';
    const name = this.tokens[span.to - 1];
    if (!isName(name) || !(isQualified || this.only(span))) return undefined;
    for (let select = selectAt(this, span.from); select; select = outerSelect(this, select)) {
      const start = select.whole.from;
      const all = this.blocks.find(({ whole }) => whole.from === start)?.sources ?? [];
      const sources = all.filter(
        (source) => !isQualified || foldedText(source.name) === foldedText(this.tokens[span.from]),
      );
      const found = sources.flatMap((source) => {
        const column = source.stored?.columns.find((candidate) => candidate.name.toLowerCase() === foldedText(name));
        return source.stored && column ? [{ span, source, table: source.stored, column }] : [];
      });
      if (found.length > 0) return found.length === 1 ? found[0] : undefined;
      if (sources.some(({ stored }) => isQualified || !stored)) return undefined;
    }
    return undefined;
  }

  /** Every place in a span that may name a column. */
  names(span: Span): Span[] {
    return indexesOf(span)
      .filter((at) => isName(this.tokens[at]) && !['.', '('].includes(this.word(at + 1)) && this.word(at - 1) !== 'as')
      .map((at) => ({ from: this.word(at - 1) === '.' ? at - 2 : at, to: at + 1 }));
  }

  fields(span: Span): Field[] {
    return this.names(span).flatMap((name) => this.field(name) ?? []);
  }

  outputs(block: Block): { value: Span; alias?: Token }[] {
    return this.items(block.list).map((item) => splitAlias(this, item));
  }

  /** What an item of GROUP BY or ORDER BY stands for, when it is the position or the alias of an output. */
  meaning(block: Block, item: Span): Span {
    const token = this.only(item);
    const outputs = this.outputs(block);
    if (token?.kind === 'number') {
      const before = outputs.slice(0, Number(token.text));
      const hasStar = before.some(({ value }) => this.word(value.to - 1) === '*');
      return hasStar ? item : (before.at(-1)?.value ?? item);
    }
    // A column outranks an alias everywhere but in ORDER BY.
    if (!isName(token) || (!contains(block.order, item.from) && this.field(item))) return item;
    return outputs.find(({ alias }) => foldedText(alias) === foldedText(token))?.value ?? item;
  }
}
