import { z } from 'zod';
import { QueryError } from '../sql/query-error.ts';
import type { Cell } from '../sql/result.ts';
import { isUnfit, MAX_TYPED_CHARS, type TableProfile } from './profile-table.ts';
import { RowReader } from './read-rows.ts';
import type { Survey, TableCache } from './table-cache.ts';

const ValueIndex = z.object({
  /** `isPersonal` marks values that reach a prompt only when the asker typed them. */
  columns: z.array(z.object({ name: z.string(), texts: z.array(z.string()), isPersonal: z.boolean() })),
  isLarge: z.boolean(),
});
/** The short texts in each of a table's columns, among which the words of a question are looked for. */
export type ValueIndex = z.infer<typeof ValueIndex>;

const MAX_TEXTS = 5000;

export function indexSurvey(profiles: TableCache<TableProfile>): Survey<ValueIndex> {
  return {
    kind: 'value index',
    shape: ValueIndex,
    async run(view, table, signal) {
      const profile = (await profiles.load(view, [table], { signal })).found.get(table);
      if (!profile) throw new QueryError('timeout', `The values of ${table.name} could not be read in time.`);
      const reader = new RowReader(view, table, { signal });
      const searched = profile.columns.filter(({ isSearched }) => isSearched);
      // One read serves every column of a small table. That matters for a view, which is computed anew for each read.
      const sample = searched.filter(({ list }) => list === 'examples').length > 1 ? await reader.sample() : undefined;
      async function read(name: string): Promise<Cell[]> {
        if (!sample?.isWhole) return (await reader.distinct(name, MAX_TEXTS))?.rows.flat() ?? [];
        const at = sample.columns.findIndex((column) => column.name === name);
        return sample.rows.map((row) => row[at] ?? null);
      }

      const columns: ValueIndex['columns'] = [];
      for (const column of searched) {
        const { name, values, list } = column;
        const cells = list === 'examples' ? await read(name) : values;
        const stored = cells.flatMap((cell) => (cell?.type === 'text' ? cell : []));
        if (stored.some((value) => isUnfit(value, column))) continue;
        const texts = [...new Set(stored.map(({ text }) => text))].filter((text) => text.length <= MAX_TYPED_CHARS);
        columns.push({ name, texts, isPersonal: values.length === 0 });
      }
      return { columns, isLarge: profile.isLarge };
    },
  };
}
