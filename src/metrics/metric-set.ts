import { distance } from 'fastest-levenshtein';
import { remembered } from '../core/remembered.ts';
import { QueryError } from '../sql/query-error.ts';
import { keyword, tokenize } from '../sql/tokens.ts';
import { type CompiledQuery, compileQuery } from './compile/compile-query.ts';
import { METRIC_ALIAS } from './compile/plan.ts';
import { componentsOf } from './components.ts';
import type { Metric, MetricQuery } from './definitions.ts';
import { metricError } from './language/calls.ts';
import { findMacros, type Macro, replaceMacros } from './language/macro.ts';
import { METRIC_TIME } from './language/references.ts';
import type { SemanticLayer } from './semantic-layer.ts';

/** A macro in a query, with its SQL. `query` has the parts of a saved query filled in. */
export type MetricCall = Macro & CompiledQuery;

type Trial = { sql?: string; fault?: string };

const NAMES_SUGGESTED = 20;
const WHY_TAKES_SQL =
  'why also takes a query for one figure, such as SELECT SUM(amount) FROM orders: give it to "askrows why" in place of the name, or start it with a line such as: -- why 2026-02 2026-03';
/** A metric is usable if it can be read by month, or in one of these ways. */
const OTHER_TRIALS = [[`${METRIC_TIME}__day`], [`${METRIC_TIME}__year`], []];

/** Standing rules leave a table with our own alias alone, so no query that a person or a model wrote may have it. */
export function refuseOwnAlias(written: string): void {
  if (written.toLowerCase().includes(METRIC_ALIAS))
    throw metricError("The query uses a name that is kept for askrows' own use.");
}

/** The metrics that one view of a database can use, and the expansion of their macros into SQL. */
export class MetricSet {
  readonly layer: SemanticLayer;
  #offered?: Metric[];
  #last?: { sql: string; calls: MetricCall[] };

  constructor(layer: SemanticLayer) {
    this.layer = layer;
  }

  /** The metrics to offer. One that needs something hidden is left out, as if it did not exist. */
  get offered(): Metric[] {
    this.#offered ??= this.layer.definitions.metrics.filter((metric) => !metric.isPrivate && !this.faultOf(metric));
    return this.#offered;
  }

  /** Why a metric cannot be used here, or undefined if it can. */
  faultOf(metric: Metric): string | undefined {
    return this.trialOf(metric).fault;
  }

  /** A metric's SQL in the first way in which it can be read. Two definitions that give the same SQL mean the same. */
  readonly trialOf = remembered((metric: Metric): Trial => {
    const byMonth = this.#try(metric, [`${METRIC_TIME}__month`]);
    if (byMonth.sql) return byMonth;
    const others = OTHER_TRIALS.map((groupBy) => this.#try(metric, groupBy));
    // A metric need not have a time, so the lack of one is its fault only if nothing else is.
    const isTimeless = metric.kind === 'simple' && metric.measure.time === undefined;
    return others.find(({ sql }) => sql) ?? (isTimeless ? others.at(-1) : undefined) ?? byMonth;
  }, new WeakMap());

  /** Whether a metric can be read only by a period, as a change from the month before can. */
  needsPeriod(metric: Metric): boolean {
    return this.#try(metric, []).sql === undefined;
  }

  /** Compiles each macro in a query. Throws a `QueryError` for one that is at fault. */
  callsIn(sql: string): MetricCall[] {
    if (this.#last?.sql === sql) return this.#last.calls;
    const calls = findMacros(sql, this.layer.schema.dialect).map((macro) => {
      const query = this.#withSavedQuery(macro);
      if (query.metrics.length === 0) throw metricError("The macro needs metrics, as in metrics=['revenue'].");
      const metrics = query.metrics.map((name) => this.#usable(name, macro));
      if (macro.comparison) {
        if (!this.isOnlyCall(sql)) throw metricError('why must stand alone, as in SELECT * FROM {{ … }}.');
        for (const metric of metrics) componentsOf(this.layer, metric);
      }
      return { ...macro, query, ...compileQuery(this.layer, query, metrics) };
    });
    if (calls.length > 0) this.#last = { sql, calls };
    return calls;
  }

  /** The query as plain SQL. */
  expand(sql: string): string {
    const calls = this.callsIn(sql);
    const [first] = calls;
    // Not every engine keeps the order of a subquery's rows.
    if (first && this.isOnlyCall(sql)) return first.sql;
    return replaceMacros(
      sql,
      calls,
      (call, at) => `(${call.sql})${call.hasAlias ? '' : ` AS ${METRIC_ALIAS}_result_${at}`}`,
    );
  }

  /** The same, except that a query whose macro is at fault stays as it is. It is for describing a query, not for running it. */
  expandIfValid(sql: string): string {
    try {
      return this.expand(sql);
    } catch (error) {
      if (error instanceof QueryError) return sql;
      throw error;
    }
  }

  /** Whether a query does nothing but show one macro's rows. */
  isOnlyCall(sql: string): boolean {
    const words = tokenize(sql, this.layer.schema.dialect).map((token) =>
      token.kind === 'macro' ? 'macro' : keyword(token),
    );
    return /^(select \* from )?macro( ;)*$/.test(words.join(' '));
  }

  #try(metric: Metric, groupBy: string[]): Trial {
    try {
      return {
        sql: compileQuery(this.layer, { metrics: [metric.name], groupBy, where: [], orderBy: [] }, [metric]).sql,
      };
    } catch (error) {
      if (error instanceof QueryError) return { fault: error.message };
      throw error;
    }
  }

  #usable(name: string, { comparison }: Macro): Metric {
    const metric = this.layer.find(name);
    if (metric && !this.faultOf(metric)) return metric;
    const names = this.offered.map((one) => one.name).sort((a, b) => distance(name, a) - distance(name, b));
    const nearest = names.length > 0 && `The nearest are: ${names.slice(0, NAMES_SUGGESTED).join(', ')}.`;
    const remedy = comparison ? `${nearest || ''} ${WHY_TAKES_SQL}`.trim() : nearest || 'Use plain SQL.';
    throw metricError(`There is no metric ${name} here. ${remedy}`);
  }

  #withSavedQuery({ savedQuery, query }: Macro): MetricQuery {
    if (savedQuery === undefined) return query;
    const saved = this.layer.definitions.savedQueries.find(({ name }) => name === savedQuery)?.query;
    if (!saved) throw metricError(`There is no saved query ${savedQuery}.`);
    if (query.metrics.length + query.groupBy.length > 0)
      throw metricError('A saved query has its own metrics and groups.');
    return {
      ...query,
      metrics: saved.metrics,
      groupBy: saved.groupBy,
      where: [...saved.where, ...query.where],
      orderBy: query.orderBy.length > 0 ? query.orderBy : saved.orderBy,
      limit: query.limit ?? saved.limit,
    };
  }
}
