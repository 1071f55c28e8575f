import { singular } from '../../core/inflect.ts';
import { splitCamelCase } from '../../core/text.ts';
import { spellName } from '../../sql/dialect.ts';
import { tableWords } from '../../sql/keys.ts';
import { type Column, isKeyColumn, type Schema, sameTable, type Table, tableId } from '../../sql/schema.ts';
import type { Dimension, Entity, SemanticModel } from '../definitions.ts';
import { grainNamed } from '../grains.ts';
import { columnNamed } from './measures.ts';

const MAX_HOPS = 2;

/**
 * The semantic models that a team's own metrics need. A table that dbt has no model for gets one from the schema: its
 * keys are the entities, and its other columns the dimensions.
 */
export class TableModels {
  readonly all: SemanticModel[];
  readonly #schema: Schema;
  /** The models that were made here, and not by dbt. */
  readonly #made = new Set<SemanticModel>();

  constructor(fromDbt: SemanticModel[], schema: Schema) {
    this.all = fromDbt.map((model) => ({ ...model, entities: [...model.entities], dimensions: [...model.dimensions] }));
    this.#schema = schema;
  }

  /** A table's model. It is joined to the tables that it refers to, as far as a metric can reach. */
  of(table: Table, hops = MAX_HOPS): SemanticModel {
    const model = this.all.find((one) => one.table === tableId(table, this.#schema)) ?? this.#make(table);
    if (hops === 0 || !this.#made.has(model)) return model;
    const keys = table.foreignKeys.filter(({ columns, target }) => columns.length === 1 && !sameTable(target, table));
    for (const { columns, target, targetColumns } of keys) {
      const parent = this.#schema.tables.find((one) => sameTable(one, target));
      const [from, to] = [columnNamed(table, columns[0] ?? ''), parent && columnNamed(parent, targetColumns[0] ?? '')];
      if (!parent || !from || !to) continue;
      // Two keys to one table, such as a buyer's and a seller's, are told apart by their columns' names.
      const hasRole = keys.filter((key) => sameTable(key.target, target)).length > 1;
      const { name } = this.#uniqueKey(
        this.of(parent, hops - 1),
        to,
        hasRole ? slug(from.name).replace(/_?(id|key)$/, '') : '',
      );
      if (!model.entities.some((one) => one.name === name))
        model.entities.push({ name, sql: this.#spelled(from), kind: 'foreign' });
    }
    return model;
  }

  /** The name of the time dimension that is this SQL over a model's table. It is added if there is none. */
  timeIn(model: SemanticModel, sql: string): string {
    const at = model.dimensions.findIndex((dimension) => dimension.sql === sql);
    const known = model.dimensions[at];
    if (known) model.dimensions[at] = { ...known, grain: known.grain ?? 'day' };
    const name = known?.name ?? unused(dimensionName(sql), model.dimensions);
    if (!known) model.dimensions.push({ name, sql, grain: 'day' });
    return name;
  }

  addDimension(model: SemanticModel, dimension: Dimension): void {
    model.dimensions = [...model.dimensions.filter(({ name }) => name !== dimension.name), dimension];
  }

  #make(table: Table): SemanticModel {
    const words = slug(table.name).split('_').slice(-tableWords(table).length);
    const taken = this.all.flatMap(({ entities, prefix = '' }) => [
      { name: prefix },
      ...entities.filter(({ kind }) => kind !== 'foreign'),
    ]);
    const dimensions: Dimension[] = [];
    for (const column of table.columns.filter((one) => !isKeyColumn(table, one) || isTime(one))) {
      const name = unused(dimensionName(column.name), dimensions);
      dimensions.push({ name, sql: this.#spelled(column), grain: isTime(column) ? 'day' : undefined });
    }
    const model: SemanticModel = {
      name: unused(slug(table.name), this.all),
      table: tableId(table, this.#schema),
      prefix: unused(dimensionName(singular(words.join(' '))), taken),
      entities: [],
      dimensions,
    };
    this.all.push(model);
    this.#made.add(model);
    const [key, second] = table.primaryKey.flatMap((name) => columnNamed(table, name) ?? []);
    if (key && !second) this.#uniqueKey(model, key, '');
    return model;
  }

  #uniqueKey(model: SemanticModel, column: Column, role: string): Entity {
    const sql = this.#spelled(column);
    const own = model.entities.filter(({ kind }) => kind === 'unique');
    const known = own.find((entity) => entity.sql === sql && entity.name.startsWith(role));
    if (known) return known;
    const wanted = role || (own.length === 0 && model.prefix) || slug(`${model.name} ${column.name}`);
    const taken = this.all.flatMap(({ entities, prefix = '' }) =>
      prefix === model.prefix ? entities : [{ name: prefix }, ...entities],
    );
    const entity: Entity = { name: unused(wanted, taken), sql, kind: 'unique' };
    model.entities.push(entity);
    // The entity now starts the names of the model's own dimensions.
    if (entity.name === model.prefix) model.prefix = undefined;
    return entity;
  }

  #spelled({ name }: Column): string {
    return spellName(name, this.#schema.dialect);
  }
}

function isTime({ type }: Column): boolean {
  return /^(date|datetime|timestamp)/i.test(type);
}

function slug(name: string): string {
  return (
    splitCamelCase(name)
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? ['unnamed']
  ).join('_');
}

/** In `sale__month`, the ending would be taken for a grain. */
function dimensionName(name: string): string {
  return grainNamed(slug(name)) ? `${slug(name)}_value` : slug(name);
}

function unused(name: string, taken: { name: string }[]): string {
  const isFree = (one: string) => !taken.some((other) => other.name === one);
  let free = name;
  for (let number = 2; !isFree(free); number += 1) free = `${name}_${number}`;
  return free;
}
