import type { DatabaseView } from '../database/database-view.ts';
import { isSensitiveValue } from '../database/hiding/sensitive-values.ts';
import type { Table } from '../sql/schema.ts';
import type { Cache } from '../store/cache.ts';
import { distinctQuery } from './distinct-query.ts';
import type { ColumnProfile } from './profile-table.ts';
import { readInTime } from './read-in-time.ts';
import { TableCache } from './table-cache.ts';

/** The short texts in each of a table's columns, as far as they were read. */
export type StoredTexts = [column: string, texts: string[]][];

const MAX_TEXTS = 5000;
/** Nobody types a longer value into a question. */
const MAX_CHARS = 80;

/** Lists only columns that the profile found to be text, and fit to be shown. */
export function storedTextsCache(cache: Cache, profiles: TableCache<ColumnProfile[]>): TableCache<StoredTexts> {
  return new TableCache(cache, 'texts', async (view, table, deadline) => {
    const found: StoredTexts = [];
    for (const { name, values, list } of (await profiles.load(view, [table])).get(table) ?? []) {
      const isWords = values.some(
        ({ type, text }) => type === 'text' && /\p{L}/u.test(text) && text.length <= MAX_CHARS,
      );
      if (!isWords) continue;
      const texts =
        list === 'examples' ? await distinctTexts(view, table, name, deadline) : values.map(({ text }) => text);
      if (!texts.some(isSensitiveValue)) found.push([name, texts.filter((text) => text.length <= MAX_CHARS)]);
    }
    return found;
  });
}

async function distinctTexts(view: DatabaseView, table: Table, column: string, deadline: number): Promise<string[]> {
  const sql = distinctQuery(table, column, MAX_TEXTS, view.schema.dialect);
  const result = await readInTime(view, sql, MAX_TEXTS, deadline);
  return result?.rows.flatMap(([cell]) => (cell?.type === 'text' ? cell.text : [])) ?? [];
}
