import type { Dialect } from '../../sql/dialect.ts';
import { refusal } from './refusal.ts';
import { mysqlTime } from './time-syntax.ts';
import { functions, reservedWords } from './words.ts';

export interface Server {
  label: 'MySQL' | 'MariaDB';
  /** True where `lower_case_table_names` is not 0. */
  foldsTableNames: boolean;
}

const ESCAPES: Record<string, string> = { "'": "''", '\\': '\\\\', '\0': '\\0' };

/** `utf8mb4_bin` will not do, as it ignores trailing spaces. */
const inCollation = (name: string) => (expression: string) => `CAST(${expression} AS CHAR) COLLATE ${name}`;

/** Right for the `sql_mode` and character set that every session is given. */
export const baseDialect: Dialect = {
  label: 'MySQL',
  grammar: 'mysql',
  lexicon: {
    comment: /(?:#|--(?![!-~\u0080-\uffff]))[^\n]*|\/\*(?!M?!|\+).*?\*\//sy,
    // A comment that the server would run is kept as a token, so that it can be refused.
    string: /[xXbB]'[\da-fA-F]*'|0b[01]+\b|[nN]?'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|\/\*(?:M?!|\+).*?\*\//sy,
    quotedName: /`(?:[^`]|``)*`/y,
    parameter: /\?/y,
  },
  functions,
  reservedWords,
  nameKey: (name) => name,
  ctesInScope: (ctes, index, recursive) => ctes.slice(0, recursive ? index + 1 : index),
  quoteName: (name) => `\`${name.replaceAll('`', '``')}\``,
  quoteText: (text) => `'${text.replace(/['\\\0]/g, (character) => ESCAPES[character] ?? character)}'`,
  concat: (literals) => `CONCAT(${literals.join(', ')})`,
  exactText: inCollation('utf8mb4_0900_bin'),
  bytesAsText: (expression) => `CAST(${expression} AS CHAR)`,
  time: mysqlTime,
};

/** `names` are those of the schemas and tables. `routines` are the stored functions' names, in lower case. */
export function serverDialect(server: Server, names: string[], routines: ReadonlySet<string>): Dialect {
  const dialect: Dialect = {
    ...baseDialect,
    label: server.label,
    refusal: ({ tokens }, schema) => refusal(tokens, routines, schema),
  };
  if (server.label === 'MySQL') return server.foldsTableNames ? { ...dialect, nameKey: caseless([]) } : dialect;
  return {
    ...dialect,
    exactText: inCollation('utf8mb4_nopad_bin'),
    // MariaDB's CTEs ignore case even where its tables do not, so `WITH Film` must capture `FROM film`.
    nameKey: caseless(server.foldsTableNames ? [] : names),
    ctesInScope: (ctes, index, recursive) => (recursive ? ctes : ctes.slice(0, index)),
  };
}

/** Case still counts for those of `names` that differ in nothing else. */
function caseless(names: string[]): Dialect['nameKey'] {
  const spellings = Map.groupBy(new Set(names), (name) => name.toLowerCase());
  return (name) => ((spellings.get(name.toLowerCase())?.length ?? 0) > 1 ? name : name.toLowerCase());
}
