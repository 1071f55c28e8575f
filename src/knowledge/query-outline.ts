import { sqlKey } from '../store/pair-keys.ts';

/**
 * The same for two queries that differ only in layout, in the quoting of names, and in what they call their tables and
 * results. A model that is asked one question twice often writes such a pair. This goes by words and needs no dialect,
 * so it is good enough to warn by, and not to reuse a query by.
 */
export function queryOutline(sql: string): string {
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
    // In `extract(year FROM o.day)`, a bracket follows.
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
  // A bracket tells the `AS` of a cast or a CTE.
  const startsAlias = (at: number) => words[at] === 'as' && !/[()]/.test(words.slice(at + 1, at + 3).join(''));
  const names = words.filter((_, at) => startsAlias(at - 1));
  const orderAt = words.lastIndexOf('order');
  return words.flatMap((word, at) => {
    if (startsAlias(at) || startsAlias(at - 1)) return [];
    return orderAt >= 0 && at > orderAt && names.includes(word) ? `result#${names.indexOf(word)}` : word;
  });
}
