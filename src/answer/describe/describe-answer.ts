import { isoDate, later, type Period, type WallTime, wallClock } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { Metric } from '../../metrics/definitions.ts';
import { labelOf } from '../../metrics/describe.ts';
import { type FieldReference, METRIC_TIME } from '../../metrics/language/references.ts';
import { MacroTables } from '../../metrics/macro-tables.ts';
import type { MetricCall } from '../../metrics/metric-set.ts';
import type { Day } from '../../prompt/wording.ts';
import { type BoundQuery, bindQuery } from '../../sql/bind/bind-query.ts';
import type { Description, Meaning, Periods } from '../../sql/description.ts';
import { grainOf } from '../../sql/query/grain.ts';
import { type Origin, originOf, unwrapped } from '../../sql/query/lineage.ts';
import { outputsOf } from '../../sql/query/outputs.ts';
import { timeFormOf } from '../../sql/query/times.ts';
import type { Output } from '../../sql/query/tree.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { type Answered, type Findings, findingsOf } from '../../store/outcome.ts';
import { explainAnswer } from '../explain/explain-answer.ts';
import { plainName, rowsLabel } from '../labels.ts';
import { groupLabel, outputLabel } from './column-labels.ts';
import { Freshness, type Timeline, timelineOf, timelinesOfMetric, timelinesOfQuery } from './freshness.ts';
import {
  coveredBy,
  isPeriodUnit,
  isTimeOfFigures,
  periodOfDate,
  periodOfQuery,
  periodsOfColumn,
  stretchOf,
  takesPartOf,
  yearBeside,
} from './periods.ts';
import { keepsSomeResults, sortedBy } from './ranking.ts';
import { type Figure, Figures, figureOf, unitOf } from './units.ts';

export interface Describing {
  view: DatabaseView;
  today: Day;
  signal?: AbortSignal;
}

/** A column of a macro: one of its groups, or one of its metrics. */
type MacroColumn = { call: MetricCall; group?: FieldReference; metric?: Metric };

const MONEY_WORD = /( in)? \(?(cents|dollars|euros)\)?$/i;

/** Adds what a reader needs besides the rows: the explanation, the headers and units, and how fresh the data is. */
export async function describeAnswer<Answer extends Answered>(
  context: Describing,
  answer: Answer,
  { explains = true } = {},
): Promise<Answer> {
  const lastDays: WallTime[] = [];
  async function described<Some extends Findings>(findings: Some): Promise<Some> {
    const { sql, result, change } = findings;
    const describer = new Describer(context, sql);
    lastDays.push(...[(await describer.lastDay()) ?? []].flat());
    const description = change ? describer.ofChange(result) : await describer.ofResult(result);
    const explanation = explains ? explainAnswer(sql, context.view, context.today) : undefined;
    return { ...findings, result: { ...result, description }, explanation };
  }

  const parts: Answered['parts'] = answer.parts && [];
  for (const part of answer.parts ?? []) parts?.push('result' in part ? await described(part) : part);
  const whole = parts ? withParts(answer, parts) : await described(answer);
  const dataThrough = lastDays.length > 0 ? isoDate(Math.min(...lastDays)) : undefined;
  return { ...whole, sources: answer.sources && { ...answer.sources, dataThrough } };
}

function withParts<Answer extends Answered>(answer: Answer, parts: NonNullable<Answered['parts']>): Answer {
  const steps = parts.flatMap((part, at) =>
    'result' in part ? (part.explanation?.split('\n').map((step) => `Part ${at + 1}: ${step}`) ?? []) : [],
  );
  const result = findingsOf({ ...answer, parts })[0]?.result ?? answer.result;
  return { ...answer, parts, result, explanation: steps.join('\n') || undefined };
}

class Describer {
  readonly #view: DatabaseView;
  readonly #now: WallTime;
  readonly #tables: MacroTables;
  /** The query, with a table in the place of each macro. */
  readonly #query: BoundQuery;
  readonly #figures: Figures;
  readonly #freshness: Freshness;

  constructor({ view, today, signal }: Describing, sql: string) {
    this.#view = view;
    this.#now = wallClock(today);
    this.#tables = new MacroTables(sql, view.metrics);
    this.#query = bindQuery(this.#tables.sql, this.#tables.calls.size > 0 ? this.#tables.schema : view.schema);
    this.#figures = new Figures(view.metrics.layer);
    this.#freshness = new Freshness(view, signal);
  }

  lastDay(): Promise<WallTime | undefined> {
    const ofMetrics = [...this.#tables.calls.values()].flatMap((call) => this.#timelinesOf(call));
    const timelines = ofMetrics.length > 0 ? ofMetrics : timelinesOfQuery(this.#query, this.#view);
    return this.#freshness.lastDay(timelines, this.#now);
  }

  async ofResult(result: QueryResult): Promise<Description> {
    const { root, scopes } = this.#query;
    const outputs = outputsOf(result, root);
    const columns: Meaning[] = [];
    for (const [at, name] of result.columns.entries()) {
      const cells = result.rows.map((row) => row[at] ?? null);
      const periods = await this.#periodsOf(outputs, at, name, cells);
      columns.push({ ...this.#meaningOf(outputs[at], name, cells), periods });
    }
    const isTaken = ({ label }: Meaning) => columns.filter((other) => other.label === label).length > 1;
    const period = this.#period();
    return {
      columns: columns.map((one, at) =>
        isTaken(one) ? { ...one, label: outputLabel(result.columns[at] ?? '', undefined) } : one,
      ),
      period: period && stretchOf(period, this.#now),
      things: this.#things(),
      sortedBy: sortedBy(this.#query, outputs),
      isLimited: keepsSomeResults(this.#query),
      isMixed: scopes.some(({ hasSubtotals }) => hasSubtotals) || unwrapped(root).kind !== 'select',
      timeZone: this.#view.timeZone,
    };
  }

  /** The table of a change has a column of segments, and then figures in the unit of what changed. */
  ofChange({ columns }: QueryResult): Description {
    const output = this.#query.root.outputs.at(-1);
    const { unit } = this.#meaningOf(output, output?.name ?? '');
    return {
      columns: columns.map((name, at) => ({ label: outputLabel(name, undefined), unit: at > 0 ? unit : undefined })),
      isLimited: false,
      isMixed: true,
      timeZone: this.#view.timeZone,
    };
  }

  #meaningOf(output: Output | undefined, name: string, cells: Cell[] = []): Meaning {
    const figure = figureOf(output?.expression, (column) => this.#figureOf(originOf(column)));
    const origin = originOf(output?.expression);
    const { group, metric } = (origin?.column.name === name && this.#macroColumn(origin)) || {};
    const label = (metric && labelOf(metric)) || (group && groupLabel(group)) || outputLabel(name, output);
    const unit = unitOf(figure, metric ? `${name} ${metric.description?.match(/fraction|share/) ?? ''}` : name, cells);
    // Cents that are shown as they are stored must not be taken for dollars.
    const isCents = !unit && figure?.of === 'money' && figure.power === 2 && !figure.isScaledUp;
    const bare = unit?.kind === 'money' || isCents ? label.replace(MONEY_WORD, '') : label;
    return { label: isCents ? `${bare} in cents` : bare, unit, addsUp: figure?.addsUp };
  }

  #figureOf(origin: Origin | undefined): Figure | undefined {
    const ofMacro = origin && this.#macroColumn(origin);
    if (ofMacro) return ofMacro.metric && this.#figures.ofMetric(ofMacro.metric);
    return origin && this.#figures.ofColumn(origin);
  }

  async #periodsOf(
    outputs: (Output | undefined)[],
    at: number,
    name: string,
    cells: Cell[],
  ): Promise<Periods | undefined> {
    const expression = outputs[at]?.expression;
    const areNumbers = cells.every((cell) => !cell || /^\d\d?(\.0+)?$/.test(cell.text));
    const yearColumn = expression && areNumbers ? yearBeside(expression, outputs) : undefined;
    const origin = originOf(expression);
    const { group } = (origin && this.#macroColumn(origin)) ?? {};
    const grain = group?.datePart ? undefined : group?.grain?.replace('fiscal_', '');
    const found = isPeriodUnit(grain)
      ? { unit: grain, date: origin }
      : periodsOfColumn(expression, name, cells, yearColumn !== undefined);
    if (!found) return undefined;
    const { unit, date } = found;
    const ofMacro = date && this.#macroColumn(date);
    const call = ofMacro?.group?.name === METRIC_TIME ? ofMacro.call : undefined;
    const isOfFigures = ofMacro ? call !== undefined : isTimeOfFigures(this.#query, expression, date);
    // The date of an order is no period that can be unfinished.
    const isSummed = ofMacro !== undefined || this.#query.scopes.some(({ isGrouped }) => isGrouped);
    if (unit === 'day' ? !isOfFigures || !isSummed : !isOfFigures && !date)
      return { unit, yearColumn, isOfFigures, covered: {} };
    const stored = date && !ofMacro && date.field.type !== 'integer' ? [timelineOf(date, this.#view.schema)] : [];
    const timelines = call ? this.#timelinesOf(call) : stored;
    const newest = await this.#freshness.lastDay(timelines, this.#now);
    // Figures that are kept by month are dated the first, and stand for all of it.
    const isKeptSo =
      timelines.some(({ sql }) => plainName(sql).includes(unit)) ||
      (!ofMacro && !(expression && timeFormOf(expression)));
    const lastDay = newest !== undefined && isKeptSo ? later(later(newest, 1, unit), -1, 'day') : newest;
    // One order that is dated next week does not make a plan of all the others.
    const isForecast = isKeptSo && ((await this.#freshness.lastDay(timelines)) ?? 0) > this.#now;
    const asked = call ? call.period : periodOfDate(this.#query, date, this.#now);
    const fiscalMonth = group?.grain?.startsWith('fiscal') ? this.#view.calendar.fiscalMonth : undefined;
    return {
      unit,
      fiscalMonth,
      yearColumn,
      isOfFigures,
      isInPart: date && takesPartOf(unit, this.#query, date, this.#now),
      covered: coveredBy(unit, { asked, lastDay: isForecast ? undefined : lastDay, now: this.#now, isForecast }),
    };
  }

  #period(): Period | undefined {
    const [first, ...others] = this.#tables.calls.values();
    if (!first) return periodOfQuery(this.#query, this.#now);
    const isSame = ({ period }: MetricCall) => period.from === first.period.from && period.until === first.period.until;
    // The query around a macro may pick some of its periods.
    const isByTime = [first, ...others].some(({ groups }) => groups.some(({ grain }) => grain));
    return others.every(isSame) && !isByTime ? first.period : undefined;
  }

  #things(): string | undefined {
    const { root } = this.#query;
    const [source, another] = root.kind === 'select' && !root.isGrouped && !root.isDistinct ? grainOf(root) : [];
    return source?.table?.kind === 'table' && !another ? rowsLabel(source.table) : undefined;
  }

  #macroColumn({ table, column }: Origin): MacroColumn | undefined {
    const call = this.#tables.calls.get(table);
    const at = table.columns.indexOf(column);
    return call && { call, group: call.groups[at], metric: call.metrics[at - call.groups.length] };
  }

  #timelinesOf({ metrics }: MetricCall): Timeline[] {
    return metrics.flatMap((metric) => timelinesOfMetric(metric, this.#view));
  }
}
