import type { DuckDBConnection } from '@duckdb/node-api';
import { singleQuoted } from '../../sql/dialect.ts';
import { selectRows } from '../duckdb/connection.ts';
import type { Classified } from './columns.ts';
import type { Conversion } from './grid.ts';

/** Nested values with a longer description than this, or with more layouts, have keys that are data and not fields. */
const MAX_STRUCTURE_CHARACTERS = 2000;
const MAX_LAYOUTS = 1000;

/** A type's name, a list of one structure, or an object of structures. */
type Structure = string | { [key: string]: Structure };

type Layout = { structure: Structure | undefined; rows: number };

/**
 * Objects become structs and arrays become lists. They stay JSON where a number would lose digits, or where the keys
 * may be data, since a struct's keys are in its type and that reaches the model at every sharing level.
 */
export async function convertNested(
  connection: DuckDBConnection,
  { index, shapes }: Classified,
  rows: string,
): Promise<Conversion | undefined> {
  if (shapes.length === 0 || !shapes.every(({ sample }) => /^[[{]/.test(sample))) return undefined;
  const cell = `c${index}`;
  const from = `FROM ${rows} WHERE ${cell} IS NOT NULL`;
  const [found] = await selectRows<{ nested: boolean; long: boolean; structure: string }>(
    connection,
    String.raw`SELECT bool_and(${cell}[1] IN ('[', '{') AND json_valid(${cell})) AS nested,
      bool_or(regexp_matches(${cell}, '[:,\[]-?[\d.]{19}')) AS long,
      json_group_structure(TRY_CAST(${cell} AS JSON)) AS structure ${from}`,
  );
  if (!found?.nested) return undefined;
  const json = { sql: `${cell}::JSON`, comment: 'Rows may have different keys, which json_keys lists.' };
  if (found.long || found.structure.length > MAX_STRUCTURE_CHARACTERS) return json;
  const kinds = await selectRows<{ text: string; rows: number }>(
    connection,
    `SELECT json_structure(${cell}) AS text, count(*)::INTEGER AS "rows" ${from} GROUP BY ALL LIMIT ${MAX_LAYOUTS + 1}`,
  );
  const layouts = kinds.map(({ text, rows }) => ({ structure: JSON.parse(text), rows }));
  if (layouts.length > MAX_LAYOUTS || !keysAreFields(JSON.parse(found.structure), layouts)) return json;
  // Subtraction fails on unsigned numbers.
  const structure = found.structure.replaceAll('"UBIGINT"', '"BIGINT"');
  // `json_transform_strict` would fail on a key that some objects of a list lack.
  return { sql: `json_transform(${cell}, ${singleQuoted(structure)})` };
}

/** True when each object is in several rows, with the same keys in all of them. */
function keysAreFields(merged: Structure, layouts: Layout[]): boolean {
  if (typeof merged === 'string') return true;
  const holders = layouts.flatMap(({ structure, rows }) => (typeof structure === 'object' ? { structure, rows } : []));
  if (!Array.isArray(merged) && holders.reduce((sum, { rows }) => sum + rows, 0) < 2) return false;
  return Object.entries(merged).every(([key, inner]) => {
    const parts = holders.map(({ structure, rows }) => ({ structure: structure[key], rows }));
    return holders.every(({ structure }) => Object.hasOwn(structure, key)) && keysAreFields(inner, parts);
  });
}
