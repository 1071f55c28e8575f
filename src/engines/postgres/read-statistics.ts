import type pg from 'pg';
import type { Table } from '../../sql/schema.ts';
import type { TableStatistics } from '../engine.ts';
import { DOMAINS } from './read-tables.ts';
import { toCell } from './to-cell.ts';

const FAMILY = `
  tree AS (
    SELECT c.oid, 0 AS depth FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = $1 AND c.relname = $2
    UNION
    SELECT i.inhrelid, 1 FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid),
  family AS (SELECT c.*, tree.depth FROM tree JOIN pg_class c USING (oid))`;

// A table that was never analysed shows -1, or 0 before version 14. A partitioned one repeats its partitions' sum.
const ROWS = `
  WITH RECURSIVE ${FAMILY}
  SELECT round(sum(reltuples::float8)) AS rows FROM family WHERE relkind <> 'p' AND reltuples > 0`;

// Autovacuum never analyses a partitioned table as a whole, so its largest partition stands in.
const COMMON_VALUES = `
  WITH RECURSIVE ${FAMILY}, ${DOMAINS},
  chosen AS (SELECT * FROM family ORDER BY depth, reltuples DESC LIMIT 2)
  SELECT DISTINCT ON (a.attname) a.attname AS name, coalesce(d.base, a.atttypid) AS "typeId", s.texts
  FROM chosen c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid LEFT JOIN domains d ON d.id = a.atttypid,
    LATERAL (
      SELECT inherited, most_common_vals::text::text[] AS texts FROM pg_stats
      WHERE schemaname = n.nspname AND tablename = c.relname AND attname = a.attname AND most_common_vals IS NOT NULL) s
  WHERE a.attname = ANY ($3) ORDER BY a.attname, c.depth, s.inherited DESC`;

/** pg_stats shows nothing of a column that the login may not read, or of a table under row security. */
export async function readStatistics(client: pg.PoolClient, table: Table): Promise<TableStatistics> {
  const name = [table.schema, table.name];
  const estimate = await client.query<{ rows: number | null }>(ROWS, name);
  const common = await client.query<{ name: string; typeId: number; texts: string[] }>(COMMON_VALUES, [
    ...name,
    table.columns.map((column) => column.name),
  ]);
  return {
    rows: estimate.rows[0]?.rows ?? null,
    commonValues: new Map(common.rows.map((row) => [row.name, row.texts.map((text) => toCell(text, row.typeId))])),
  };
}
