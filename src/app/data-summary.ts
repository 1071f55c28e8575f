import { suggestQuestions, tablesThatMatter } from '../answer/suggestions.ts';
import { UserError } from '../core/errors.ts';
import { clip } from '../core/text.ts';
import { searchWords } from '../core/words.ts';
import { grantOf } from '../database/grant.ts';
import { isAboutAsker } from '../knowledge/examples/own-question.ts';
import { holdsOnlyOwnValues } from '../knowledge/examples/own-values.ts';
import { mayBeShared, usableExample } from '../knowledge/examples/usable-example.ts';
import { QueryError } from '../sql/query-error.ts';
import { type Table, tableId } from '../sql/schema.ts';
import type { Binding } from '../store/settings/bindings.ts';
import { type AppParts, DirectoryError, type Member } from './access.ts';
import { withReader } from './readers.ts';

const MAX_TABLES = 10;
const MAX_COLUMNS = 6;
const MAX_NAME_CHARS = 60;
const MAX_EXAMPLES = 3;
/** Suggestions fill the list of questions up to this many. */
const MAX_QUESTIONS = 4;
const MAX_EXAMPLE_CHARS = 200;
/** This bounds the work when many examples no longer run. */
const EXAMPLES_TRIED = 12;

export type DataSummary = NonNullable<Awaited<ReturnType<typeof readDataSummary>>>;

/**
 * A short account, for one member alone, of what a binding's database holds, in literal text, or undefined if the database cannot be read. It
 * comes from the same view as an answer, so it names nothing hidden. An example is shown only if it was imported, or
 * asked in one of `channelIds`.
 */
export async function readDataSummary(parts: AppParts, { userId }: Member, binding: Binding, channelIds: string[]) {
  const { databases, store } = parts;
  const { database } = binding;
  try {
    const view = await databases.get(database).view(await withReader(parts, grantOf(binding), userId));
    const { schema } = view;
    const examples = new Set<string>();
    const used: Table[] = [];
    for (const example of await store.examples.shownIn(database, channelIds, EXAMPLES_TRIED)) {
      if (view.hiddenNameIn(example.question) || !mayBeShared(view, example)) continue;
      if (isAboutAsker(example, schema.dialect)) continue;
      const usable = await usableExample(view, example);
      if ('problem' in usable || !(await holdsOnlyOwnValues(view, example))) continue;
      used.push(...usable.usage.tables);
      examples.add(clip(example.question, MAX_EXAMPLE_CHARS));
      if (examples.size === MAX_EXAMPLES) break;
    }
    const taught = new Set([...examples].map(wording));
    const suggestions = suggestQuestions(view).filter((question) => !taught.has(wording(question)));
    return {
      tables: tablesThatMatter(view, used)
        .slice(0, MAX_TABLES)
        .map((table) => {
          const names = table.columns.slice(0, MAX_COLUMNS).map(({ name }) => clip(name, MAX_NAME_CHARS));
          const rest = table.columns.length - names.length;
          const columns = names.join(', ') + (rest > 0 ? ` and ${rest} more` : '');
          return { name: clip(tableId(table, schema), MAX_NAME_CHARS), columns };
        }),
      moreTables: Math.max(schema.tables.length - MAX_TABLES, 0),
      examples: [...examples],
      suggestions: suggestions.slice(0, MAX_QUESTIONS - examples.size),
    };
  } catch (error) {
    if (error instanceof QueryError || error instanceof UserError || error instanceof DirectoryError) return undefined;
    throw error;
  }
}

function wording(question: string): string {
  return searchWords(question).join(' ');
}
