import { z } from 'zod';

const rowsSchema = z.object({
  /** The table's `tableId`. */
  table: z.string(),
  /** SQL over that table's columns, which may have parameters such as `:email`. */
  condition: z.string(),
  /** The columns that the condition named when it was saved. If one goes, the condition no longer means the same. */
  columns: z.array(z.string()),
});
/** Some of a table's rows, which depend on who is asking. */
export type Rows = z.infer<typeof rowsSchema>;

const filterSchema = rowsSchema.extend({
  /** The tables that it passed to when it was saved. One that it no longer reaches is hidden. */
  reaches: z.array(z.string()),
});
export type AccessFilter = z.infer<typeof filterSchema>;

export const accessSchema = z.object({
  filters: z.array(filterSchema),
  /** The tables that no filter reaches, and that limited people may read all the same. */
  shared: z.array(z.string()),
  /** The people and user groups whom no filter limits. */
  exempt: z.array(z.string()),
  /** The attributes that admins have given to people and user groups. `who` is a Slack id or an email address. */
  attributes: z.array(z.object({ who: z.string(), name: z.string(), values: z.array(z.string()) })),
  /** The asker's own row. */
  identity: rowsSchema.optional(),
  /** Further rows whose columns are the asker's attributes. */
  lookups: z.array(rowsSchema),
});
/** Who may see which of a database's rows, and how a person is found in it. */
export type Access = z.infer<typeof accessSchema>;

export const NO_ACCESS: Access = { filters: [], shared: [], exempt: [], attributes: [], lookups: [] };

/** Whether anything in it depends on who is asking. */
export function knowsPeople({ filters, identity, attributes }: Access): boolean {
  return filters.length > 0 || identity !== undefined || attributes.length > 0;
}

export const lackSchema = z.object({
  cause: z.enum(['no-value', 'too-many-values', 'not-a-number', 'broken-filter']),
  attribute: z.string().optional(),
});
/** Why a person gets no rows of a table, whatever it holds. */
export type Lack = z.infer<typeof lackSchema>;
