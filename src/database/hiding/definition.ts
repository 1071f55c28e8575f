import type { Dialect } from '../../sql/dialect.ts';
import { keyword, type Token, tokenize, unquoted } from '../../sql/tokens.ts';

/** Ways to use a table's columns without naming them. */
const UNNAMED_USES = new Set(['natural', 'columns', 'table', 'summarize', 'pivot', 'unpivot', '#']);
const BEFORE_A_STAR = new Set(['select', 'distinct', 'all', ',', '.', ')']);

/** What the SQL behind a view, a full-text table or a generated column may read. When in doubt, it may. */
export class Definition {
  readonly #tokens: Token[];
  readonly #names: Set<string>;

  constructor(sql: string, dialect: Dialect) {
    this.#tokens = tokenize(sql, dialect);
    // Strings count, since SQLite takes one for a name, as in `content='users'`.
    this.#names = new Set(this.#tokens.map(nameOf));
  }

  mentions(name: string): boolean {
    return this.#names.has(name.toLowerCase());
  }

  /**
   * True when the table's name is only ever used for a table of the same name in one of `otherSchemas`: either with that
   * schema before it, or before a column.
   */
  meansOnlyNamesake(table: string, otherSchemas: string[]): boolean {
    const tokens = this.#tokens;
    const isInOtherSchema = (index: number) => {
      const schema = keyword(tokens[index - 1]) === '.' ? tokens[index - 2] : undefined;
      return schema !== undefined && otherSchemas.includes(unquoted(schema));
    };
    const places = tokens.flatMap((token, index) => (nameOf(token) === table.toLowerCase() ? index : []));
    return places.some(isInOtherSchema) && places.every((at) => isInOtherSchema(at) || keyword(tokens[at + 1]) === '.');
  }

  mayRead(table: string, columns: string[]): boolean {
    if (columns.length === 0 || !this.mentions(table)) return false;
    return columns.some((column) => this.mentions(column)) || this.#takesEveryColumn() || this.#usesWholeRow(table);
  }

  #takesEveryColumn(): boolean {
    const words = this.#tokens.map(keyword);
    // DuckDB's `FROM t`, with no SELECT, takes every column too.
    const fromFirst = (index: number) =>
      ['as', '(', 'union', 'all', 'except', 'intersect'].includes(words[index - 1] ?? '');
    return words.some((word, index) => {
      if (word === '*') return BEFORE_A_STAR.has(words[index - 1] ?? '') && !this.#multiplies(index);
      if (word === 'table') return words[index - 1] !== 'virtual';
      return word === 'from' ? fromFirst(index) : UNNAMED_USES.has(word);
    });
  }

  /** `) *` is a product, unless it is `DISTINCT ON (…) *`. */
  #multiplies(index: number): boolean {
    const next = keyword(this.#tokens[index + 1]);
    return keyword(this.#tokens[index - 1]) === ')' && !['from', ',', 'exclude', 'replace', 'rename'].includes(next);
  }

  /** True where the table's alias is used as a value, as in `to_json(u)`, or renames its columns, as in `u(a, b)`. */
  #usesWholeRow(table: string): boolean {
    const tokens = this.#tokens;
    const declared = new Set<Token>();
    const rowNames = new Set<string>();
    let inFrom = false;
    for (const [index, token] of tokens.entries()) {
      const word = keyword(token);
      if (['from', 'join', 'select', 'where', 'group', 'order', 'having'].includes(word))
        inFrom = /from|join/.test(word);
      if (!inFrom || nameOf(token) !== table.toLowerCase() || keyword(tokens[index + 1]) === '.') continue;
      const aliasAt = index + (keyword(tokens[index + 1]) === 'as' ? 2 : 1);
      const alias = tokens[aliasAt];
      declared.add(token);
      if (alias && alias.kind !== 'symbol' && !AFTER_A_TABLE.has(keyword(alias))) {
        if (keyword(tokens[aliasAt + 1]) === '(') return true;
        declared.add(alias);
        rowNames.add(nameOf(alias));
      } else rowNames.add(nameOf(token));
    }
    return tokens.some((token, index) => {
      const qualified = keyword(tokens[index + 1]) === '.' || ['.', 'as'].includes(keyword(tokens[index - 1]));
      return token.kind !== 'string' && rowNames.has(nameOf(token)) && !declared.has(token) && !qualified;
    });
  }
}

const AFTER_A_TABLE = new Set(
  'where join left right inner full cross on using group order having limit union except intersect window'.split(' '),
);

function nameOf(token: Token): string {
  return unquoted(token).toLowerCase();
}
