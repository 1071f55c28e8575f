import { readIngredients } from '../../blend/parse/read-ingredients.ts';
import { subjectWords } from '../../core/words.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { Store } from '../../store/store.ts';
import type { ExampleFilter } from './example-finder.ts';
import { knownDoubt } from './known-doubt.ts';
import { mayBeShared, usableExample } from './usable-example.ts';

const QUERIES_TRIED = 3;
const SHOWN = 3;

/**
 * The maps that earlier questions like this one asked, as they were written. Cached answers and overrulings are found
 * by a map's wording, so a model that copies one saves its calls. A wording may repeat its asker's words, so it comes
 * only from the same conversation.
 */
export async function earlierWordings(store: Store, view: DatabaseView, question: string, filter: ExampleFilter) {
  const words = new Set(subjectWords(question));
  const latest = await store.blendQueries.list({ database: view.name, channelId: filter.channelId });
  const nearest = latest
    .map((pair) => ({ pair, shared: words.intersection(new Set(subjectWords(`${pair.question} ${pair.sql}`))).size }))
    .filter(({ pair, shared }) => shared > 0 && !filter.leaveOut?.(pair))
    .sort((a, b) => b.shared - a.shared)
    .slice(0, QUERIES_TRIED);

  const wordings = new Map<string, string>();
  for (const { pair } of nearest) {
    if (!mayBeShared(view, pair) || 'problem' in (await usableExample(view, pair))) continue;
    if (await knownDoubt(store.examples, view.name, pair)) continue;
    for (const { kind, question, contexts, options, written } of readIngredients(pair.sql, view.schema).ingredients) {
      // A query inside a map has conditions of its own, which may not suit the new question.
      const standsAlone = contexts.length === 0 && !(options && 'query' in options);
      if (kind === 'map' && standsAlone && !wordings.has(question)) wordings.set(question, written);
    }
  }
  return [...wordings.values()].slice(0, SHOWN);
}
