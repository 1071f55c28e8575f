import { embeddable } from '../../sql/statement.ts';
import type { Dimension, Grain, Measure, SemanticModel } from '../definitions.ts';
import { isFiner } from '../grains.ts';
import { metricError } from '../language/calls.ts';
import { type Filter, filterSql } from '../language/filter.ts';
import {
  type FieldReference,
  LINK,
  type MetricReference,
  type Reference,
  referenceNamed,
} from '../language/references.ts';
import { type Field, type Hop, nearest } from '../reach.ts';
import { ALL_TIME, filled, type Group, type Plan, type Request, select } from './plan.ts';
import { divideByTime, isMetricTime, periodSql, testsOnlyTime, timeSql, withEnds } from './time.ts';

/** A model's table in a FROM clause. Its expressions are worked out in a subquery, where their bare names are clear. */
interface Source {
  alias: string;
  model: SemanticModel;
  /** The name of each expression that is read, by its SQL. */
  columns: Map<string, string>;
  on?: string[];
}

/** The rows of one measure, joined to whatever its groups and filters need. No join can repeat a row. */
export class Rows {
  readonly #plan: Plan;
  readonly #measure: Measure;
  readonly #request: Request;
  readonly #own: Source;
  /** The joined tables by their paths, each after the one that it is joined to. */
  readonly #joined = new Map<string, Source>();
  readonly #metricJoins = new Map<string, string>();

  /** The request must already have the measure's own filters. */
  constructor(plan: Plan, measure: Measure, request: Request) {
    this.#plan = plan;
    this.#measure = measure;
    this.#request = request;
    this.#own = { alias: 't0', model: plan.layer.modelOf(measure), columns: new Map() };
  }

  /** SQL for an expression over the measure's own table. */
  own(sql: string): string {
    return this.#column(this.#own, sql);
  }

  /** SQL for an entity or a dimension of the measure's own model, by its name there, or else for SQL over its table. */
  ownField(name: string): string {
    const { entities, dimensions } = this.#own.model;
    const dimension = dimensions.find((one) => one.name === name);
    if (dimension) return this.#dimension(this.#own, dimension);
    return this.own(entities.find((one) => one.name === name)?.sql ?? name);
  }

  /** SQL for the row's own time, which no offset has moved. */
  time(): string {
    return this.#dimension(this.#own, this.#timeDimension());
  }

  /** The grain of that time. */
  grain(): Grain {
    return this.#timeDimension().grain;
  }

  /** The select list for some groups. */
  groups(groups: Group[]): string[] {
    return groups.map(({ column, reference }) => `${this.#valueOf(reference)} AS ${column}`);
  }

  /** SQL for whether a row passes a filter. */
  condition(filter: Filter): string {
    const offsets = testsOnlyTime(this.#plan.layer, [this.#measure], filter) ? this.#request.offsets : [];
    return filterSql(filter, (reference) => this.#valueOf(reference, offsets));
  }

  /** A query for these items, over the rows that pass the request's filters and lie in its period. */
  select(items: string[]): string {
    const where = this.#request.filters.map((filter) => this.condition(filter));
    const from = [
      this.#sourceSql(this.#own, this.#timeConditions()),
      ...Array.from(
        this.#joined.values(),
        (source) => `LEFT JOIN ${this.#sourceSql(source)} ON ${source.on?.join(' AND ')}`,
      ),
      ...this.#metricJoins.values(),
    ];
    return select(items, { from: from.join(' '), where });
  }

  /** These are tested on the measure's own table, where an index on its time can serve. */
  #timeConditions(): string[] {
    const { layer } = this.#plan;
    const { period, offsets } = this.#request;
    if (!Number.isFinite(period.from) && !Number.isFinite(period.until) && offsets.length === 0) return [];
    const { sql, grain } = this.#timeDimension();
    layer.tableFor(this.#own.model, sql);
    const toStart = (time: number) => layer.periods.nextStart(grain, time);
    const conditions = periodSql(layer, `(${sql})`, withEnds(period, toStart, toStart));
    const isByDay = isFiner(divideByTime(layer, [this.#measure], this.#request).grain ?? 'year', 'month');
    if (!isByDay || offsets.every(({ unit }) => isFiner(unit, 'month'))) return conditions;
    // 29 February has no day a year later. It would otherwise be added to the 28th.
    const [month, day] = (['month', 'day'] as const).map((part) => layer.periods.partSql(part, `(${sql})`));
    return [...conditions, `NOT (${month} = 2 AND ${day} = 29)`];
  }

  #valueOf(reference: Reference, offsets = this.#request.offsets): string {
    const { layer } = this.#plan;
    if (reference.kind === 'metric') return this.#metricValue(reference);
    if (reference.kind === 'column') {
      const hops = reference.table === undefined ? [] : this.#pathTo(reference.table);
      return this.#column(this.#join(hops), embeddable(reference.sql, layer.schema.dialect));
    }
    if (isMetricTime(layer, [this.#measure], reference)) {
      return this.#timeValue(reference, this.#own, this.#timeDimension(), offsets);
    }
    const { hops, sql, dimension } = this.#field(reference.name);
    const source = this.#join(hops);
    if (dimension?.grain) {
      return this.#timeValue(reference, source, { ...dimension, grain: dimension.grain });
    }
    if (reference.grain || reference.datePart)
      throw metricError(`${reference.name} is not a time, so it has no periods.`);
    return this.#column(source, sql);
  }

  #timeValue(
    reference: FieldReference,
    source: Source,
    time: Required<Pick<Dimension, 'sql' | 'grain'>>,
    offsets: Request['offsets'] = [],
  ) {
    const grain = reference.grain ?? time.grain;
    if (isFiner(grain, time.grain) || (time.grain === 'week' && grain !== 'week' && offsets.length > 0)) {
      throw metricError(`${reference.name} is kept by ${time.grain}, so it cannot be read by ${grain}.`);
    }
    return timeSql(this.#plan.layer, { ...reference, grain }, this.#column(source, time.sql), offsets);
  }

  #metricValue({ name, entity }: MetricReference): string {
    const reference = referenceNamed(entity);
    const request = { groups: [{ column: 'g0', reference }], filters: [], period: ALL_TIME, offsets: [] };
    const values = this.#plan.values(this.#plan.layer.input(name), request);
    // As in MetricFlow, the fill is for a blank value, and an entity that has no rows at all stays NULL.
    const step = this.#plan.step(select(['g0', `${filled(values)} AS m0`], { from: values.step }));
    // A path such as `invoice__account` is the other metric's way to the entity.
    const key = this.#valueOf(referenceNamed(entity.split(LINK).at(-1) ?? entity));
    this.#metricJoins.set(step, `LEFT JOIN ${step} ON ${step}.g0 = ${key}`);
    return `${step}.m0`;
  }

  #field(name: string): Field {
    const { model } = this.#own;
    const [field, another] = nearest(this.#plan.layer.reach.named(model, name));
    if (!field) throw metricError(`${name} cannot be reached from ${model.name} without repeating its rows.`);
    if (another) throw metricError(`${name} may mean ${describe(field)} or ${describe(another)}.`);
    return field;
  }

  #pathTo(table: string): Hop[] {
    const { model } = this.#own;
    const paths = this.#plan.layer.reach
      .pathsFrom(model)
      .filter((hops) => (hops.at(-1) ?? { model }).model.table === table);
    const [path, another] = paths.filter(({ length }) => length === paths[0]?.length);
    if (!path)
      throw metricError(`No key leads from ${model.table} to ${table} in two steps. State the link, if there is one.`);
    if (another) throw metricError(`${model.table} reaches ${table} in more than one way. Name a dimension instead.`);
    return path;
  }

  #timeDimension() {
    const dimension = this.#own.model.dimensions.find(({ name }) => name === this.#measure.time);
    if (!dimension?.grain)
      throw metricError('The metric has no time of its own, so it takes no dates and no metric_time.');
    return { ...dimension, grain: dimension.grain };
  }

  #join(hops: Hop[]): Source {
    const hop = hops.at(-1);
    if (!hop) return this.#own;
    const key = hops.map(({ from, model }) => `${from.name} ${model.name}`).join();
    const known = this.#joined.get(key);
    if (known) return known;

    const before = this.#join(hops.slice(0, -1));
    const source: Source = { alias: `t${this.#joined.size + 1}`, model: hop.model, columns: new Map() };
    const partitions = hop.model.dimensions.flatMap((there) => {
      const here =
        there.isPartition && before.model.dimensions.find((one) => one.isPartition && one.name === there.name);
      return here ? { here, there } : [];
    });
    source.on = [
      `${this.#column(source, hop.to.sql)} = ${this.#column(before, hop.from.sql)}`,
      ...partitions.map(({ here, there }) => `${this.#dimension(source, there)} = ${this.#dimension(before, here)}`),
      ...(hop.to.kind === 'natural' ? this.#validAtItsTime(source) : []),
    ];
    if (hop.to.kind === 'unique') {
      const sql = [hop.to.sql, ...partitions.map(({ there }) => there.sql)];
      this.#plan.trustedKeys.set(`${hop.model.table} ${sql}`, {
        table: this.#plan.layer.tableFor(hop.model, hop.to.sql),
        sql,
      });
    }
    this.#joined.set(key, source);
    return source;
  }

  #validAtItsTime(history: Source): string[] {
    return history.model.dimensions.flatMap((dimension) => {
      if (!dimension.validity) return [];
      const bound = this.#dimension(history, dimension);
      return dimension.validity === 'start'
        ? `${bound} <= ${this.time()}`
        : `(${this.time()} < ${bound} OR ${bound} IS NULL)`;
    });
  }

  #dimension(source: Source, { sql, grain }: Dimension): string {
    const column = this.#column(source, sql);
    return grain ? this.#plan.layer.periods.startSql(grain, column) : column;
  }

  #column({ alias, model, columns }: Source, sql: string): string {
    this.#plan.layer.tableFor(model, sql);
    if (!columns.has(sql)) columns.set(sql, `_${columns.size}`);
    return `${alias}.${columns.get(sql)}`;
  }

  #sourceSql({ alias, model, columns }: Source, where: string[] = []): string {
    const items = Array.from(columns, ([sql, name]) => `${sql} AS ${name}`);
    return `(${select(items, { from: this.#plan.source(this.#plan.layer.tableFor(model, '')), where })}) AS ${alias}`;
  }
}

function describe({ name, model }: Field): string {
  return `${name} of ${model.name}`;
}
