import { type Dialect, wordSet } from './dialect.ts';
import { QueryError } from './query-error.ts';
import { keyword, QUERY_STARTS, type Token, tokenize, unquoted } from './tokens.ts';

/** The tokens from `from` up to, and not including, `to`. */
export interface Span {
  from: number;
  to: number;
}

export function contains(span: Span | undefined, index: number): span is Span {
  return span !== undefined && span.from <= index && index < span.to;
}

/** Whether `inner` lies wholly in `outer`, which it may equal. */
export function covers(outer: Span | undefined, inner: Span): boolean {
  return outer !== undefined && outer.from <= inner.from && inner.to <= outer.to;
}

export function indexesOf(span: Span | undefined): number[] {
  return span ? Array.from({ length: span.to - span.from }, (_, offset) => span.from + offset) : [];
}

/** A call of a function. */
export interface Call {
  /** In lower case. */
  name: string;
  span: Span;
  /** What its brackets hold. `parts` is the same, cut at the commas. */
  inside: Span;
  parts: Span[];
}

/** New text for a span, which is only made if it is needed. */
export interface Rewrite {
  span: Span;
  write(): string;
}

/** SQL as tokens and brackets. The parser gives no ranges for clauses, so they are recovered from this. */
export class Statement {
  readonly sql: string;
  readonly dialect: Dialect;
  readonly tokens: Token[];
  readonly #partners = new Map<number, number>();
  readonly #words: string[];
  readonly #openers: number[] = [];

  constructor(sql: string, dialect: Dialect) {
    this.sql = sql;
    this.dialect = dialect;
    this.tokens = tokenize(sql, dialect);
    while (keyword(this.tokens.at(-1)) === ';') this.tokens.pop();
    this.#words = this.tokens.map((token, at, all) =>
      token.kind === 'word' && all[at - 1]?.text === '.' ? '' : keyword(token),
    );
    const open: number[] = [];
    this.tokens.forEach((token, index) => {
      const opener = /^[)\]}]$/.test(token.text) ? open.pop() : undefined;
      if (opener !== undefined) this.#partners.set(opener, index).set(index, opener);
      this.#openers[index] = open.at(-1) ?? -1;
      if (/^[([{]$/.test(token.text)) open.push(index);
    });
  }

  get all(): Span {
    return { from: 0, to: this.tokens.length };
  }

  /** A keyword or symbol in lower case. After a dot, a word is a name, and gives the empty string. */
  word(index: number): string {
    return this.#words[index] ?? '';
  }

  /** Whether a query can start at a token that comes first in the statement or in its brackets. */
  startsQuery(index: number): boolean {
    return QUERY_STARTS.has(this.word(index)) || this.startsWithTable(index);
  }

  /** Whether `FROM t` or `PIVOT t` starts a query here, if the dialect allows it. `trim(FROM x)` holds no query. */
  startsWithTable(index: number): boolean {
    const isKeyword = /^(from|pivot|unpivot|pivot_wider|pivot_longer)$/.test(this.word(index));
    const isArgument = this.word(index - 1) === '(' && this.word(index - 2) === 'trim';
    return this.dialect.allowsTableFirst && isKeyword && !isArgument;
  }

  /** The other bracket of a pair. */
  partner(index: number): number {
    return this.#partners.get(index) ?? index;
  }

  /** The contents of the brackets that open at a token. */
  inside(opener: number): Span {
    return { from: opener + 1, to: this.partner(opener) };
  }

  isBracketed(span: Span): boolean {
    return this.word(span.from) === '(' && this.partner(span.from) === span.to - 1;
  }

  /** The contents of the innermost brackets round a token, or the whole statement. */
  levelOf(index: number): Span {
    const opener = this.#openers[index] ?? -1;
    return opener < 0 ? this.all : { from: opener + 1, to: this.#partners.get(opener) ?? this.tokens.length };
  }

  /** The span's tokens that are inside no bracket and no CASE. */
  topLevel({ from, to }: Span): number[] {
    const found: number[] = [];
    let cases = 0;
    for (let index = from; index < to; index = Math.max(index, this.partner(index)) + 1) {
      if (cases === 0) found.push(index);
      if (this.word(index) === 'case') cases += 1;
      else if (this.word(index) === 'end' && cases > 0) cases -= 1;
    }
    return found;
  }

  /** Cuts a span at the tokens with these indexes, which are left out. */
  split(span: Span, separators: number[]): Span[] {
    return [span.from - 1, ...separators].map((at, place) => ({ from: at + 1, to: separators[place] ?? span.to }));
  }

  /** Cuts a list at its commas. */
  items(span: Span | undefined): Span[] {
    if (!span || span.from >= span.to) return [];
    const commas = this.topLevel(span).filter((index) => this.word(index) === ',');
    return this.split(span, commas);
  }

  /** The parts of a condition that must all be true. */
  conjuncts(span: Span | undefined): Span[] {
    if (!span) return [];
    if (this.isBracketed(span) && !this.startsQuery(span.from + 1)) return this.conjuncts(this.inside(span.from));
    const ands: number[] = [];
    let betweens = 0;
    for (const index of this.topLevel(span)) {
      const word = this.word(index);
      if (word === 'or' || word === 'xor' || (word === '|' && this.dialect.pipesMayMeanOr)) return [span];
      if (word === 'between') betweens += 1;
      else if (word === 'and' && betweens > 0) betweens -= 1;
      else if (word === 'and') ands.push(index);
    }
    return ands.length === 0 ? [span] : this.split(span, ands).flatMap((part) => this.conjuncts(part));
  }

  /** Every call of the functions with these lower-case names. */
  calls(...names: string[]): Call[] {
    return this.#words.flatMap((name, at) => {
      if (!names.includes(name) || this.word(at + 1) !== '(') return [];
      const inside = this.inside(at + 1);
      return { name, span: { from: at, to: inside.to + 1 }, inside, parts: this.items(inside) };
    });
  }

  /** The span's token, if it has just one. */
  only(span: Span): Token | undefined {
    return span.to - span.from === 1 ? this.tokens[span.from] : undefined;
  }

  /** The text of the string that a span consists of. */
  literal(span: Span | undefined): string | undefined {
    const token = span && this.only(span);
    return token?.kind === 'string' ? unquoted(token) : undefined;
  }

  some(span: Span | undefined, test: (index: number) => boolean): boolean {
    for (let index = span?.from ?? 0; index < (span?.to ?? 0); index += 1) if (test(index)) return true;
    return false;
  }

  /** The span's text, with any replacements that lie within it. An empty span inserts after the token before it. */
  text(span: Span | undefined, replacements: [Span, string][] = []): string {
    if (!span || span.from >= span.to) return '';
    const [start, end] = this.#offsets(span);
    const edits = replacements
      .filter(([part]) => covers(span, part))
      .map(([part, text]) => {
        const [from, to] = this.#offsets(part);
        return { start: Math.min(from, to) - start, end: to - start, text: ` ${text} ` };
      });
    return applyEdits(this.sql.slice(start, end), edits);
  }

  /** The span's text with its outermost rewrites applied. Of two rewrites of the same span, the first is used. */
  rewritten(span: Span, rewrites: Rewrite[]): string {
    const inside = rewrites.filter((rewrite) => covers(span, rewrite.span));
    const outermost: [Span, string][] = [];
    for (const rewrite of inside.sort((a, b) => a.span.from - b.span.from || b.span.to - a.span.to)) {
      if (rewrite.span.from >= (outermost.at(-1)?.[0].to ?? 0)) outermost.push([rewrite.span, rewrite.write()]);
    }
    return this.text(span, outermost);
  }

  /** A new statement with the replacements made. */
  with(...replacements: [Span, string][]): Statement {
    return new Statement(this.text(this.all, replacements), this.dialect);
  }

  #offsets({ from, to }: Span): [number, number] {
    return [this.tokens[from]?.start ?? this.sql.length, this.tokens[to - 1]?.end ?? 0];
  }
}

/** Words that bind less tightly than any arithmetic, and so end an operand. */
const BOUNDARIES = wordSet(`
  = < > ! , and or not xor is in between like ilike glob regexp match escape when then else end as asc desc nulls
  select distinct all any from where on using by group having order limit offset window qualify union intersect except
  join inner left right full cross natural values`);

export function isBoundary(statement: Statement, index: number): boolean {
  const word = statement.word(index);
  // `left(…)` is a function.
  return BOUNDARIES.has(word) && !(/^(left|right)$/.test(word) && statement.word(index + 1) === '(');
}

/** The whole operand that starts at a token, going forwards, or that ends at it, going backwards. */
export function operandAt(statement: Statement, index: number, step: 1 | -1): Span {
  const level = statement.levelOf(index);
  const [opens, closes] = step === 1 ? ['case', 'end'] : ['end', 'case'];
  const farther = step === 1 ? Math.max : Math.min;
  let at = index;
  for (let cases = 0; at >= level.from && at < level.to; at = farther(at, statement.partner(at)) + step) {
    const word = statement.word(at);
    if (word === opens) cases += 1;
    else if (word === closes && cases > 0) cases -= 1;
    else if (cases === 0 && (word === closes || isBoundary(statement, at))) break;
  }
  return step === 1 ? { from: index, to: at } : { from: at + 1, to: index + 1 };
}

/** The innermost CASE … END round a token, within its brackets. */
export function caseAround(statement: Statement, index: number): Span | undefined {
  const { from, to } = statement.levelOf(index);
  const open: number[] = [];
  for (let at = from; at < to; at = Math.max(at, statement.partner(at)) + 1) {
    if (statement.word(at) === 'case') open.push(at);
    const start = statement.word(at) === 'end' ? open.pop() : undefined;
    if (start !== undefined && start < index && index < at) return { from: start, to: at + 1 };
  }
  return undefined;
}

/**
 * An expression that a person wrote, made fit to stand in brackets within other SQL: it has no comments, and nothing in
 * it can close those brackets. Throws a `QueryError` if it cannot be.
 */
export function embeddable(sql: string, dialect: Dialect): string {
  const { tokens } = new Statement(sql, dialect);
  let depth = 0;
  for (const token of tokens) {
    depth += Number(keyword(token) === '(') - Number(keyword(token) === ')');
    if (depth < 0 || token.kind === 'unclosed' || keyword(token) === ';') depth = Number.NaN;
  }
  if (tokens.length === 0) throw new QueryError('invalid', 'An expression is empty.');
  if (depth !== 0)
    throw new QueryError('invalid', 'An expression has a semicolon, or a bracket or quote without its partner.');
  return tokens.map(({ text, start }, at) => (start > (tokens[at - 1]?.end ?? start) ? ` ${text}` : text)).join('');
}

export interface Edit {
  start: number;
  end: number;
  text: string;
}

/** Applies edits that do not overlap. All other text stays as written. */
export function applyEdits(sql: string, edits: Edit[]): string {
  let result = '';
  let position = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (edit.start < position) throw new Error('SQL edits overlap');
    result += sql.slice(position, edit.start) + edit.text;
    position = edit.end;
  }
  return result + sql.slice(position);
}
