import { singular } from '../../core/inflect.ts';
import { remembered } from '../../core/remembered.ts';
import { type Column, type Schema, type Table, typeKey } from '../../sql/schema.ts';
import { plainName } from '../labels.ts';
import { columnRole } from './column-roles.ts';

// How much a table is likely to matter to a business, by the schema alone.

const WORKING_COPY =
  /^(int|raw(?! material)|old) |\b(stg|staging|tmp|temp(?! (read|sens|log))|scratch|bak|bkp|backups?|deprecated)\b|. (old|copy|archive|raw) ?\d*$|\d{6}|\d{4} \d\d$/;
const WORKING_SCHEMA = /\b(stg|staging|raw|tmp|temp|scratch|backups?|archive|intermediate|snapshots|audit)\b/;
const BOOKKEEPING =
  /\bmigrations?\b|^(flyway|alembic|databasechangelog|django|knex|sequelize|ar internal|airbyte|fivetran|dbt|celery|sqlite|spatial ref)|^(schema version|(date|time) spine|(dim )?(calendar|dates?)|audit logs?|settings)$/;
const BUSINESS_NOUN =
  /\b(order|sale|invoice|payment|transaction|subscription|customer|account|opportunity|deal|booking|revenue|product)$/;
const ID_ENDING = / ?(id|key|uuid)$/;

export interface TableRank {
  score: number;
  /** It holds a copy of other data, a tool's own records, or only the links between two tables. */
  isAuxiliary: boolean;
  /** The other tables that it refers to. */
  parents: Table[];
}

export const tableRanks = remembered((schema: Schema): Map<Table, TableRank> => {
  const wordsOf = remembered(plainName);
  const referencesOf = referenceFinder(schema, wordsOf);
  const facts = schema.tables.map((table) => {
    const references = referencesOf(table);
    const name = wordsOf(table.name);
    const isCopy = WORKING_COPY.test(name) || table.name.startsWith('_') || WORKING_SCHEMA.test(wordsOf(table.schema));
    const isContent = (column: Column) =>
      !references.has(column.name) && !/^(id|(last|created|updated)\b.*)$/.test(wordsOf(column.name));
    const isLink = references.size >= 2 && !table.columns.some(isContent);
    const isAuxiliary = isCopy || isLink || BOOKKEEPING.test(name);
    return { table, name, isCopy, isAuxiliary, parents: [...new Set(references.values())] };
  });
  const children = Map.groupBy(
    facts.flatMap(({ isCopy, parents }) => (isCopy ? [] : parents)),
    (parent) => parent,
  );
  return new Map(
    facts.map(({ table, name, isAuxiliary, parents }) => {
      const roles = new Set(table.columns.map((column) => columnRole(column, wordsOf(column.name))));
      const points = [
        Math.min(Math.log2(1 + (children.get(table)?.length ?? 0)), 3) * 1.5,
        Math.min(parents.length, 3) * 0.75,
        roles.has('date') ? 2 : 0,
        roles.has('amount') ? 2 : 0,
        roles.has('date') && roles.has('amount') ? 1 : 0,
        roles.has('category') ? 1 : 0,
        table.comment ? 1 : 0,
        BUSINESS_NOUN.test(singular(name)) ? 2 : 0,
        // A table of two or three columns is mostly a list of codes.
        table.columns.length <= 3 ? -1.5 : 0,
      ];
      return [table, { score: points.reduce((sum, one) => sum + one), isAuxiliary, parents }];
    }),
  );
}, new WeakMap());

/**
 * Gives the table that each of a table's columns refers to, by a foreign key or by a name such as `customer_id`.
 * `referenceOf` is more exact, but searches all tables for each column, which is too slow for a whole warehouse.
 */
function referenceFinder({ tables }: Schema, wordsOf: (name: string) => string) {
  const nounOf = ({ name }: Table) => singular(wordsOf(name).replace(/^(dim|fct|fact|tbl) /, ''));
  const byKey = new Map(tables.map((table) => [typeKey(table), table]));
  const byNoun = new Map(tables.map((table) => [`${table.schema}.${nounOf(table)}`, table]));
  return (table: Table): Map<string, Table> => {
    const references = new Map<string, Table>();
    const add = (column: string, target?: Table) => target && target !== table && references.set(column, target);
    for (const { name } of table.columns) {
      const words = wordsOf(name);
      if (ID_ENDING.test(words)) add(name, byNoun.get(`${table.schema}.${words.replace(ID_ENDING, '')}`));
    }
    for (const { columns, target } of table.foreignKeys)
      for (const name of columns) add(name, byKey.get(typeKey(target)));
    return references;
  };
}
