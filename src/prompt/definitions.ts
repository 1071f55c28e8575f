import type { Calendar } from '../core/calendar.ts';
import { MONTHS, WEEKDAYS } from '../core/time.ts';

// What a model is told of the definitions that askrows applies itself.

/** A metric as a prompt offers it. */
export interface OfferedMetric {
  name: string;
  meaning: string;
  /** The names that it can be grouped and filtered by. */
  fields: string[];
  /** It can be read only by a period. */
  needsPeriod: boolean;
}

export interface OfferedRule {
  id: string;
  name: string;
  passesOn: boolean;
}

export const METRICS_TITLE = '\n\n# Metrics\n';

export function metricLesson({ fiscalMonth }: Calendar): string {
  const fiscal = fiscalMonth === 1 ? '' : ', fiscal_quarter, fiscal_year';
  return `The company has defined some figures, its metrics. When a question asks for one, in any words, never work it out from the tables: call it, wherever a table may stand.
SELECT * FROM {{ semantic_layer.query(metrics=['a', 'b'], group_by=['metric_time__month', 'store__city'], where=["{{ Dimension('store__size') }} = 'large'"], start_time='2020-01-01', end_time='2020-06-30') }}
Only metrics is required. Both times are inclusive. The columns are the groups and then the metrics, named as given, so SQL around the macro can sort, limit and compute. A time takes __day, week, month, quarter, year${fiscal}. Group only by what the answer shows, and repeat no filter that a metric already has. Use plain SQL for what no metric covers.`;
}

const PERIODS_LESSON =
  'A period is 2020, 2020-Q1, 2020-03 or 2020-03-01..2020-03-15. Unless the question gives both, before is the period just before after, and after is the last whole month. For "since March", before is February.';

export const WHY_LESSON = `If the question asks why a metric changed, or what drove it, the whole query is this call, which searches every dimension for you:
SELECT * FROM {{ semantic_layer.why(metric='a', before='2020-02', after='2020-03', where=[…]) }}
${PERIODS_LESSON} where is optional, and only for what the question limits itself to.`;

/** The same for a figure that is no metric. Where there are metrics, it follows `WHY_LESSON`. */
export function whyQueryLesson(hasMetrics: boolean): string {
  const opening = hasMetrics
    ? 'For a figure that no metric covers'
    : 'If the question asks why a figure changed, or what drove it';
  const periods = hasMetrics ? '' : `\n${PERIODS_LESSON}`;
  return `${opening}, start the query with a line that names two periods, before and after. Select just that one figure (a sum, count, average or ratio of those), with no GROUP BY, and limit its date to both periods. Every column of its tables, and of those that they refer to, is then searched for you:
-- why 2020-02 2020-03
SELECT SUM(s.amount) AS sales FROM sales s WHERE s.sold_on >= '2020-02-01' AND s.sold_on < '2020-04-01'${periods}`;
}

/** Lists metrics, with those that have the same fields together. */
export function metricList(metrics: OfferedMetric[]): string {
  const spelledOut = new Set<string>();
  const sections = Array.from(Map.groupBy(metrics, ({ fields }) => fields.join()).values(), (alike) => [
    `By ${fieldList(alike[0]?.fields ?? [], spelledOut) || 'nothing'}:`,
    ...alike.map(
      ({ name, meaning, needsPeriod }) => `- ${name}: ${meaning}${needsPeriod ? ' (Needs a metric_time group.)' : ''}`,
    ),
  ]);
  const hasLongPaths = metrics.some(({ fields }) => fields.some((field) => field.endsWith('*')));
  const paths = "a__b__* is another way to b's dimensions. In where, write it Dimension('b__x', entity_path=['a']).";
  return [...sections.flat(), ...(hasLongPaths ? [paths] : [])].join('\n');
}

export function rulesSection(rules: OfferedRule[]): string {
  if (rules.length === 0) return '';
  const lines = rules.map(
    ({ id, name, passesOn }) =>
      `- ${id}, ${name}${passesOn ? ' (rows of other tables that refer to the rest go too)' : ''}`,
  );
  return `\n\n# Standing rules
Every query on the tables keeps only these rows by itself, so do not repeat the conditions. If the question asks to include what a rule leaves out, start the query with the line: -- without rule ID
${lines.join('\n')}`;
}

export function calendarNotes({ firstWeekday, fiscalMonth }: Calendar): string[] {
  const fiscal = `The fiscal year starts on 1 ${MONTHS[fiscalMonth - 1]}, and is named for the year in which it ends. Years and quarters are the calendar's unless the question says fiscal or FY.`;
  return [
    ...(firstWeekday === 1 ? [] : [`Weeks start on ${WEEKDAYS[firstWeekday - 1]}.`]),
    ...(fiscalMonth === 1 ? [] : [fiscal]),
  ];
}

/** `account__region` and `account__segment` become `account__{region, segment}`, and the next time `account__{…}`. */
function fieldList(fields: string[], spelledOut: Set<string>): string {
  const byStart = Map.groupBy(fields, (field) => (field.endsWith('*') ? field : (/^.*__/.exec(field)?.[0] ?? field)));
  const items = Array.from(byStart, ([start, alike]) => {
    if (alike.length === 1) return alike.join();
    const whole = `${start}{${alike.map((field) => field.slice(start.length)).join(', ')}}`;
    if (spelledOut.has(whole)) return `${start}{…}`;
    spelledOut.add(whole);
    return whole;
  });
  return items.join(', ');
}
