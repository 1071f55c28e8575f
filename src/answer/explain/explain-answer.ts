import { wallClock } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { grainWords, labelOf } from '../../metrics/describe.ts';
import type { Comparison } from '../../metrics/language/comparison.ts';
import { filterSql, referencesIn } from '../../metrics/language/filter.ts';
import { type FieldReference, METRIC_TIME, type Reference } from '../../metrics/language/references.ts';
import { MacroTables } from '../../metrics/macro-tables.ts';
import type { MetricCall } from '../../metrics/metric-set.ts';
import { type Day, dayOf } from '../../prompt/wording.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { parseTableId, qualifiedName, type Schema, type Table } from '../../sql/schema.ts';
import { periodsInComment } from '../../sql/why-comment.ts';
import type { Rule } from '../../store/settings/definitions.ts';
import { fieldLabel, periodLabel, spokenName } from '../labels.ts';
import { figureSql, readWhyQuery } from '../why/query/read-query.ts';
import { periodName } from '../why/report.ts';
import { explainQuery } from './explain-query.ts';
import { listed } from './voice.ts';

const PARTS = {
  year: 'year',
  quarter: 'quarter of the year',
  month: 'month of the year',
  day: 'day of the month',
  dow: 'day of the week',
  doy: 'day of the year',
};

const LISTING = /^(Then l|L)ists .*\n?/m;

/** What a query does, as `explainQuery` tells it. A metric is told by what was asked of it, and not by its SQL. */
export function explainAnswer(sql: string, { schema, metrics }: DatabaseView, today: Day): string | undefined {
  const calls = metrics.callsIn(sql);
  if (calls.length === 0)
    return (periodsInComment(sql, schema.dialect) ? explainWhyQuery : explainQuery)(sql, schema, today);
  const steps = calls.map((call) => explainCall(call, schema, today));
  const tables = new MacroTables(sql, metrics);
  const { outputs, sources } = bindQuery(tables.sql, tables.schema).root;
  const around = explainQuery(tables.sql, tables.schema, today);
  // That a macro's columns are all listed goes without saying.
  const shown = new Set(outputs.map(({ expression }) => expression.kind === 'column' && expression.field));
  const listsAll = sources.length === 1 && shown.symmetricDifference(new Set(sources[0]?.fields)).size === 0;
  steps.push(around && listsAll ? around.replace(LISTING, '') : around);
  // A part that cannot be told may be the one that matters.
  return steps.includes(undefined) ? undefined : steps.filter(Boolean).join('\n');
}

/** Which rows a standing rule keeps, as in "Only includes accounts that are not marked "test"." */
export function explainRule({ table, condition }: Rule, { schema, timeZone }: DatabaseView): string | undefined {
  const name = qualifiedName(parseTableId(table, schema.defaultSchema), schema.dialect);
  return conditionSteps(name, condition, schema, dayOf(new Date(), timeZone))?.replaceAll('\n', ' ');
}

function comparisonStep(figure: string, periods: Comparison, by = ''): string {
  return `Compares ${figure} in ${periods.map(periodName).join(' and ')}${by}, and looks for segments that changed unlike the rest. It shows where a change lies, and not what caused it.`;
}

function explainWhyQuery(sql: string, schema: Schema, today: Day): string | undefined {
  const query = readWhyQuery(sql, schema, wallClock(today));
  const steps = explainQuery(figureSql(query), schema, today);
  return steps && `${steps}\n${comparisonStep('that figure', query.periods, `, going by ${query.time.label}`)}`;
}

function explainCall({ metrics, groups, filters, period, comparison }: MetricCall, schema: Schema, today: Day) {
  const labels = listed(metrics.map(labelOf));
  const each = groups.length > 0 ? ` for each ${listed(groups.map(groupWords))}` : '';
  const hasPeriod = Number.isFinite(period.from) || Number.isFinite(period.until);
  const steps = [
    comparison
      ? comparisonStep(labels, comparison)
      : `Works out ${labels}${each}${hasPeriod ? `, ${periodLabel(period)}` : ''}.`,
  ];
  if (filters.length > 0) {
    // The conditions are told as those of a table that has a column for each name in them.
    const columnOf = (reference: Reference) => referenceWords(reference).replaceAll(' ', '_');
    const types = new Map(
      filters
        .flatMap(referencesIn)
        .map((one) => [columnOf(one), one.kind === 'field' && one.grain && !one.datePart ? 'DATE' : '']),
    );
    const columns = Array.from(types, ([name, type]) => ({ name, type, notNull: false }));
    const records: Table = {
      schema: schema.defaultSchema,
      name: 'records',
      kind: 'view',
      columns,
      primaryKey: [],
      foreignKeys: [],
    };
    const conditions = filters.map((filter) =>
      filterSql(filter, (reference) => schema.dialect.quoteName(columnOf(reference))),
    );
    const told = conditionSteps(
      'records',
      conditions.join(' AND '),
      { ...schema, tables: [records, ...schema.tables.filter(({ name }) => name !== 'records')] },
      today,
    );
    if (!told) return undefined;
    steps.push(told);
  }
  return steps.join('\n');
}

/** The steps that tell a condition. The first step of its query only says that all columns are listed. */
function conditionSteps(table: string, condition: string, schema: Schema, today: Day): string | undefined {
  return explainQuery(`SELECT * FROM ${table} WHERE ${condition}`, schema, today)?.replace(LISTING, '') || undefined;
}

function groupWords({ name, grain, datePart }: FieldReference): string {
  const period = datePart ? PARTS[datePart] : grain && grainWords(grain);
  if (name === METRIC_TIME)
    return grain?.startsWith('fiscal') ? `${period} (shown by its first day)` : (period ?? 'day');
  return period ? `${period} of ${fieldLabel(name)}` : fieldLabel(name);
}

function referenceWords(reference: Reference): string {
  if (reference.kind === 'metric') return `${spokenName(reference.entity)} ${spokenName(reference.name)} over all time`;
  if (reference.kind === 'column')
    return spokenName(`${reference.table ?? ''} ${reference.sql}`.replace(/[^\p{L}\p{N}]+/gu, ' '));
  return reference.grain === 'day' && !reference.datePart ? fieldLabel(reference.name) : groupWords(reference);
}
