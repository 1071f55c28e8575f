import { searchWords, subjectWords } from '../core/words.ts';
import { joinPaths } from '../sql/join-path.ts';
import type { Table } from '../sql/schema.ts';
import type { PromptParts } from './build-prompt.ts';

export const FOCUSED_TABLES = 4;
/** Bounds the work on a large schema. */
const CONSIDERED = 20;

/** The fewest tables that account for the question's words and values, with those that link them. */
export function focusTables({ schema, ranked, values, question, notes }: PromptParts): Table[] {
  const unmet = new Set(subjectWords([question, ...notes.matched].join(' ')));
  const offers = new Map(
    ranked.slice(0, CONSIDERED).map((table) => {
      // A key's name speaks of the table that it points to.
      const keys = table.foreignKeys.flatMap(({ columns }) => columns);
      const own = table.columns.filter(({ name }) => !keys.includes(name)).map(({ name }) => name);
      const stored = values.filter((value) => value.table === table).map(({ text }) => text);
      return [table, { title: searchWords(table.name), rest: searchWords([...own, ...stored].join(' ')) }];
    }),
  );
  const chosen: Table[] = [];
  while (chosen.length < FOCUSED_TABLES) {
    const met = (words: string[]) => new Set(words.filter((word) => unmet.has(word))).size;
    const [best] = [...offers]
      .map(([table, { title, rest }]) => {
        const words = [...title, ...rest];
        return { table, words, gain: met(words) + met(title) / (title.length || 1) };
      })
      .filter(({ gain }) => gain > 0)
      .sort((a, b) => b.gain - a.gain);
    if (!best) break;
    const [path = []] = chosen.length > 0 ? joinPaths(schema, chosen, best.table) : [];
    for (const table of [...path.map(({ to }) => to), best.table]) if (!chosen.includes(table)) chosen.push(table);
    // Another table may still be named by a word that was only a column here.
    const titles = [...offers].flatMap(([table, { title }]) =>
      chosen.includes(table) || title.length > 1 ? [] : title,
    );
    for (const word of best.words) if (!titles.includes(word)) unmet.delete(word);
    offers.delete(best.table);
  }
  return chosen.length > 0 ? chosen : ranked.slice(0, FOCUSED_TABLES);
}
