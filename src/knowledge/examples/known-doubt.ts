import { subjectWords } from '../../core/words.ts';
import type { Examples, Verdict } from '../../store/examples/examples.ts';
import type { Pair } from '../../store/examples/pairs.ts';
import type { Warning } from '../../store/outcome.ts';
import { questionKey, sqlKey } from '../../store/pair-keys.ts';

/**
 * The warning for an answer whose query people have called wrong, however it came by that query. A query can be right
 * for one question and wrong for another, so the verdict on the nearest wording decides.
 */
export async function knownDoubt(examples: Examples, database: string, pair: Pair): Promise<Warning | undefined> {
  const outline = queryOutline(pair.sql);
  const verdicts = (await examples.verdictsOn(database, pair)).filter(({ sql }) => queryOutline(sql) === outline);
  const own = verdicts.filter(({ question }) => questionKey(question) === questionKey(pair.question));
  // A verdict on these very words comes first. An admin may have retired a query only to give its results better names.
  const deciding =
    own.find(({ sql }) => sqlKey(sql) === sqlKey(pair.sql)) ??
    own.find(({ status }) => status === 'disputed') ??
    own.find(({ status }) => status === 'active') ??
    own[0];
  if (deciding?.status === 'active') return undefined;
  if (deciding) return { kind: 'known-doubt', verdict: deciding.status === 'retired' ? 'rejected' : 'disputed' };

  const { against = [], backing = [] } = Object.groupBy(verdicts, ({ status }) =>
    status === 'active' ? 'backing' : 'against',
  );
  const nearest = (some: Verdict[]) => Math.max(...some.map(({ question }) => likeness(question, pair.question)));
  const isDoubted = against.length > 0 && nearest(against) >= nearest(backing);
  return isDoubted ? { kind: 'known-doubt', verdict: 'elsewhere' } : undefined;
}

/** The share of their words that two questions have in common. */
function likeness(one: string, other: string): number {
  const [a, b] = [new Set(subjectWords(one)), new Set(subjectWords(other))];
  return a.intersection(b).size / (a.union(b).size || 1);
}

/**
 * Reduces a query to a text that is the same for two queries that differ only in layout, in the quoting of names, and
 * in their aliases. A model that is asked one question twice often writes such a pair. This goes by words and needs no
 * dialect, so it is exact enough for a warning, but not for reusing a query.
 *
 *     SELECT o.total AS t FROM orders o  →  select total from orders
 */
function queryOutline(sql: string): string {
  const words = (sqlKey(sql).match(/'[^']*'|"[^"]*"|[^\s`]+/g) ?? []).map((word) =>
    word.startsWith('"') ? word.slice(1, -1).toLowerCase() : word,
  );
  return withoutResultNames(withNumberedTables(words)).join(' ');
}

/** Drops the tables' aliases. A column is qualified by its table's number instead, unless there is only one table. */
function withNumberedTables(words: string[]): string[] {
  const qualifiers = new Set(words.filter((_, at) => words[at + 1] === '.'));
  const names: string[] = [];
  const dropped = new Set<number>();
  for (const [at, word] of words.entries()) {
    if (word !== 'from' && word !== 'join') continue;
    const tableAt = at + (words[at + 2] === '.' ? 3 : 1);
    // This FROM names no table if a subquery follows, or if it stands in a call such as `extract(year FROM day)`.
    if (words[tableAt] === '(' || (words[tableAt + 1] === ')' && words[at - 2] === '(')) continue;
    const aliasAt = tableAt + (words[tableAt + 1] === 'as' ? 2 : 1);
    const hasAlias = qualifiers.has(words[aliasAt] ?? '');
    names.push(words[hasAlias ? aliasAt : tableAt] ?? '');
    if (hasAlias) dropped.add(tableAt + 1).add(aliasAt);
  }
  return words.flatMap((word, at) => {
    const qualifier = word === '.' ? words[at - 1] : words[at + 1] === '.' ? word : undefined;
    const number = names.indexOf(qualifier ?? '');
    if (dropped.has(at) || (number >= 0 && names.length === 1)) return [];
    return number >= 0 && word !== '.' ? `table#${number}` : word;
  });
}

/** Drops each `AS name`, and numbers the names where the last ORDER BY uses them. */
function withoutResultNames(words: string[]): string[] {
  // An `AS` with a bracket soon after it belongs to a cast or a CTE, and names no result.
  const startsAlias = (at: number) => words[at] === 'as' && !/[()]/.test(words.slice(at + 1, at + 3).join(''));
  const names = words.filter((_, at) => startsAlias(at - 1));
  const orderAt = words.lastIndexOf('order');
  return words.flatMap((word, at) => {
    if (startsAlias(at) || startsAlias(at - 1)) return [];
    return orderAt >= 0 && at > orderAt && names.includes(word) ? `result#${names.indexOf(word)}` : word;
  });
}
