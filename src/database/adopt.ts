import type { Note, NoteContent } from '../store/notes.ts';
import type { Store } from '../store/store.ts';

/**
 * What was hidden, chosen, noted or imported for a database while it went by its path must still hold once it is registered.
 * It is copied, since the path may be used again, and only where the name has nothing of its own.
 */
export async function adopt({ visibility, options, examples, notes }: Store, from: string, to: string): Promise<void> {
  const [rules, own, known] = await Promise.all([
    visibility.list(from),
    visibility.list(to),
    visibility.knownTables(to),
  ]);
  const missing = rules.filter(
    (rule) => !own.some(({ table, column }) => table === rule.table && column === rule.column),
  );
  if (missing.length > 0) await visibility.set(to, missing, known ?? (await visibility.knownTables(from)));

  const [chosen, ownChoices] = [await options.get(from), await options.get(to)];
  if (Object.keys(chosen).some((name) => !(name in ownChoices))) await options.set(to, { ...chosen, ...ownChoices });
  if (!(await notes.revision(to))) {
    const { admin = [], dbt } = Object.groupBy(await notes.list(from), ({ source }) => source);
    for (const note of admin) await notes.add(to, contentOf(note));
    if (dbt) await notes.replaceImported(to, dbt.map(contentOf));
  }
  const pairs = known ? [] : await examples.list(from);
  if (pairs.length > 0) await examples.import(to, pairs);
}

function contentOf({ id: _id, source: _source, ...content }: Note): NoteContent {
  return content;
}
