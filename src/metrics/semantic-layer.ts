import type { Calendar } from '../core/calendar.ts';
import { remembered } from '../core/remembered.ts';
import { type Schema, type Table, tableId } from '../sql/schema.ts';
import { foldedName, tokenize } from '../sql/tokens.ts';
import type { Definitions, Measure, Metric, SemanticModel } from './definitions.ts';
import { Periods } from './grains.ts';
import { metricError } from './language/calls.ts';
import { readFilters } from './language/filter.ts';
import { type Field, namesOf, nearest, Reach } from './reach.ts';

/** The same words whether a thing is hidden or gone, since the asker may not know which. */
const OUT_OF_REACH = 'needs a table or column that cannot be used here';

/**
 * A database's definitions, as one view of it can use them. Names are resolved among all the definitions, and only then
 * held to what is visible, so that hiding a column never gives a name another meaning.
 */
export class SemanticLayer {
  readonly definitions: Definitions;
  /** What is visible. */
  readonly schema: Schema;
  readonly periods: Periods;
  readonly reach: Reach;
  readonly #metrics: Map<string, Metric>;
  readonly #models: Map<string, SemanticModel>;
  readonly #tables: Map<string, Table>;
  readonly #fullTables: Map<string, Table>;

  constructor(definitions: Definitions, { visible, full }: { visible: Schema; full: Schema }, calendar: Calendar) {
    const byId = (schema: Schema) => new Map(schema.tables.map((table) => [tableId(table, schema), table]));
    this.definitions = definitions;
    this.schema = visible;
    this.periods = new Periods(visible.dialect.dates, calendar);
    this.reach = new Reach(definitions.models);
    this.#metrics = new Map(definitions.metrics.map((metric) => [metric.name, metric]));
    this.#models = new Map(definitions.models.map((model) => [model.name, model]));
    this.#tables = byId(visible);
    this.#fullTables = byId(full);
  }

  find(name: string): Metric | undefined {
    return this.#metrics.get(name);
  }

  /** A metric that another one names. */
  input(name: string): Metric {
    const metric = this.find(name);
    if (!metric) throw metricError(`There is no metric ${name}.`);
    return metric;
  }

  modelOf(measure: Measure): SemanticModel {
    const model = this.#models.get(measure.model);
    if (!model) throw metricError(`The metric ${OUT_OF_REACH}.`);
    return model;
  }

  visibleTable(id: string): Table | undefined {
    return this.#tables.get(id);
  }

  /** The table of a model, for SQL over its columns. Throws if any of that is not visible. */
  tableFor(model: SemanticModel, sql: string): Table {
    const table = this.visibleTable(model.table);
    if (!table || !this.#shows(model, sql)) throw metricError(`The metric ${OUT_OF_REACH}.`);
    return table;
  }

  isVisible({ model, sql, hops }: Field, start: SemanticModel): boolean {
    const passed = [start, ...hops.map((hop) => hop.model)];
    const canJoin = hops.every(
      (hop, at) => this.#shows(passed[at] ?? start, hop.from.sql) && this.#shows(hop.model, hop.to.sql),
    );
    return canJoin && this.#shows(model, sql);
  }

  /** The measures that give a metric its rows, and so decide what it can be grouped and filtered by. */
  readonly measuresOf = remembered((start: Metric): Measure[] => {
    // A set's iterator also visits what is added while it runs, and a metric that names itself is added only once.
    const metrics = new Set([start]);
    for (const metric of metrics) {
      if (metric.kind === 'derived') for (const input of metric.inputs) metrics.add(this.input(input.metric));
    }
    return [...metrics].flatMap((metric) =>
      metric.kind === 'derived' ? [] : metric.kind === 'conversion' ? metric.base : metric.measure,
    );
  }, new WeakMap());

  /** The visible fields by which all of these metrics can be grouped, each under its shortest name that is clear. */
  fieldsOf(metrics: Metric[]): Field[] {
    const [first, ...others] = new Set(metrics.flatMap(this.measuresOf).map((measure) => this.modelOf(measure)));
    const isShared = ({ name }: Field) =>
      others.every((model) => this.#offeredBy(model).some((one) => one.name === name));
    return first ? this.#offeredBy(first).filter(isShared) : [];
  }

  readonly filters = remembered((template: string) => readFilters(template, this.schema.dialect));

  /** A field that one path reaches more directly than any other is offered once, by that path. */
  readonly #offeredBy = remembered((model: SemanticModel): Field[] => {
    return this.reach.from(model).flatMap((field) => {
      const name = namesOf(field).find((short) => {
        const [only, another] = nearest(this.reach.named(model, short));
        return only === field && !another;
      });
      return name && this.isVisible(field, model) ? { ...field, name } : [];
    });
  }, new WeakMap());

  #shows(model: SemanticModel, sql: string): boolean {
    const hasSubquery = /\bselect\b/i.test(sql);
    if (!hasSubquery && this.#hiddenColumns(model.table)?.size === 0) return true;
    const names = tokenize(sql, this.schema.dialect).map(foldedName);
    const others = hasSubquery
      ? [...this.#fullTables].filter(([, { name }]) => names.includes(name.toLowerCase()))
      : [];
    return [model.table, ...others.map(([id]) => id)].every((id) => {
      const hidden = this.#hiddenColumns(id);
      return hidden !== null && !names.some((name) => hidden.has(name));
    });
  }

  /** The names of a table's hidden columns in lower case, or null if the whole table is not visible. */
  readonly #hiddenColumns = remembered((id: string) => {
    const namesIn = (table?: Table) => new Set(table?.columns.map(({ name }) => name.toLowerCase()));
    return this.#tables.has(id) ? namesIn(this.#fullTables.get(id)).difference(namesIn(this.#tables.get(id))) : null;
  });
}
