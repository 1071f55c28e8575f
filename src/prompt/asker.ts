import type { DatabaseView } from '../database/database-view.ts';
import { tableId } from '../sql/schema.ts';

/** What a model must know to write a query about its asker. It is never told who that is. */
export function askerNotes({ access, schema, hiddenNameIn }: DatabaseView): string[] {
  const { identity, attributes } = access.settings;
  const isShown = identity && schema.tables.some((table) => tableId(table, schema) === identity.table);
  const given = [...new Set(attributes.map(({ name }) => `:${name}`))].filter((name) => name !== ':email').sort();
  return [
    isShown &&
      !hiddenNameIn(identity.condition) &&
      `The person asking is the row of ${identity.table} where ${identity.condition}. For "my", "I" or "our team", start from that condition exactly as it is written. Its parameter is filled in later. "We" and "our" alone mean the whole company.`,
    given.length > 0 && `A query may use the asker's own ${given.join(', ')}, written so and without quotes.`,
    access.key && 'The tables hold only the rows that the asker may see, so add no condition for that.',
  ].flatMap((note) => note || []);
}
