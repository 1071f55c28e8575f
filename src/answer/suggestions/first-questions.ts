import { plural, singular } from '../../core/inflect.ts';
import { remembered } from '../../core/remembered.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { isPlainName, looksPersonal } from '../../database/sensitive/names.ts';
import { compileQuery } from '../../metrics/compile/compile-query.ts';
import { componentsOf } from '../../metrics/components.ts';
import type { Measure, Metric, SemanticModel } from '../../metrics/definitions.ts';
import { LINK, METRIC_TIME } from '../../metrics/language/references.ts';
import { QueryError } from '../../sql/query-error.ts';
import { type Column, isKeyColumn, type Schema, type Table } from '../../sql/schema.ts';
import { foldedName, tokenize } from '../../sql/tokens.ts';
import { columnLabel, plainName, rowLabel, spokenName } from '../labels.ts';
import { type ColumnRole, categoryOrder, columnRole, namesCategory } from './column-roles.ts';
import { tableRanks } from './table-ranks.ts';

// The questions that one metric or one table can answer, in a business user's words. The best are first.

export interface Suggestion {
  text: string;
  form: 'trend' | 'breakdown' | 'ranking' | 'why' | 'average' | 'count';
  /** What it groups by, other than time. */
  by?: string;
}

const MAX_CATEGORIES = 3;
/** A category of another table comes this many places later than one of the table's own. */
const JOIN_STEPS = 5;
const EVENT_DATE = /^(date|time|date ?time|timestamp)$|^(opened|occurred|placed|issued|sent|submitted)\b/;
const START_DATE = /\b(creat|join|sign|regist|hire|start)/;
/** These say little without the thing that they belong to, as in "plan tier". */
const VAGUE_CATEGORY = /^(type|status|category|tier|level|stage|reason|source|method|rating)$/;

export function questionsOnMetric(view: DatabaseView, metric: Metric): Suggestion[] {
  const { layer } = view.metrics;
  const measures = layer.measuresOf(metric);
  if (measures.some((measure) => readsPersonal(view, layer.modelOf(measure), measure.sql))) return [];
  const name = metricWords(metric);
  const canGroupBy = (group: string) =>
    succeeds(() => compileQuery(layer, { metrics: [metric.name], groupBy: [group], where: [], orderBy: [] }, [metric]));
  // A metric that counts only paid invoices has nothing to show by status.
  const filters = [...measures, ...('filters' in metric ? [metric] : [])].flatMap((one) => one.filters).join(' ');
  const categories = layer
    .fieldsOf([metric])
    .flatMap(({ name: group, dimension, model, hops, sql }) => {
      if (!dimension || dimension.grain || hops.length > 1 || filters.includes(dimension.name)) return [];
      const words = spokenName(dimension.name);
      if (!namesCategory(words) || readsPersonal(view, model, sql)) return [];
      const owner = hops.length > 0 ? spokenName(group.split(LINK).at(-2) ?? '') : undefined;
      return { group, by: categoryWords(words, owner), order: categoryOrder(words) + JOIN_STEPS * hops.length };
    })
    .sort((a, b) => a.order - b.order)
    .slice(0, MAX_CATEGORIES)
    .filter(({ group }) => canGroupBy(group));
  const hasMonths = canGroupBy(`${METRIC_TIME}__month`);
  const canExplain = hasMonths && categories.length > 0 && succeeds(() => componentsOf(layer, metric));
  const most = name === plural(name) && !/^(average|median|mean)\b/.test(name) ? 'most' : 'highest';
  const isCount = most === 'most' && metric.kind === 'simple' && countsRows(metric.measure);
  return [
    ...when(hasMonths, { form: 'trend', text: `Show ${name} by month` }),
    ...categories.map(({ by }) => breakdown(name, by)),
    ...when(canExplain, { form: 'why', text: `Why did ${isCount ? 'the number of ' : ''}${name} change last month?` }),
    ...categories.map(({ by }): Suggestion => ({ form: 'ranking', by, text: `Which ${by} has the ${most} ${name}?` })),
    ...when(!hasMonths && categories.length === 0 && !view.metrics.needsPeriod(metric), {
      form: 'count',
      text: `Show ${name}`,
    }),
  ];
}

function countsRows({ aggregate, sql }: Measure): boolean {
  return aggregate === 'count_distinct' || (aggregate === 'sum' && /^1$|THEN 1 ELSE 0 END$/.test(sql));
}

/** A metric's label as it stands inside a sentence: "net revenue", but "MRR". */
export function metricWords({ name, label }: Metric): string {
  return label?.replace(/\b\p{Lu}(?=\p{Ll}+\b)/gu, (letter) => letter.toLowerCase()) ?? spokenName(name);
}

export function questionsOnTable(view: DatabaseView, table: Table): Suggestion[] {
  const row = rowWords(view, table);
  // The rows of a snapshot or a history repeat one thing, so neither their count nor their sum means much.
  if (!row || / (record|snapshot)$|daily/.test(row)) return [];
  const rows = plural(row);
  const parents = tableRanks(view.schema).get(table)?.parents ?? [];
  const total = labelsWith(view, table, 'amount')
    .map((amount) => amountWords(row, amount))
    .find(Boolean);
  const trend = trendQuestion(row, labelsWith(view, table, 'date'), total);
  const categories = categoriesOf(view, table, parents).filter((by) => by !== row);
  const ranked = parents
    .flatMap((parent) => (hasName(view, parent) && rowWords(view, parent)) || [])
    .filter((parent) => !row.includes(parent));
  const most = total ? `highest ${total}` : `most ${rows}`;
  const [level] = labelsWith(view, table, 'level').map((words) => (words.includes(' ') ? words : `${row} ${words}`));
  const [by] = categories;
  return [
    ...when(trend, { form: 'trend', text: trend ?? '' }),
    ...categories.map((category) => breakdown(total ?? rows, category)),
    ...ranked.map((by): Suggestion => ({ form: 'ranking', by, text: `Which ${plural(by)} have the ${most}?` })),
    ...when(level, { form: 'average', by, text: `What is the average ${level}${by ? ` by ${by}` : ''}?` }),
    { form: 'count', text: `How many ${rows} are there?` },
  ];
}

/** A question by month, if one of a table's dates says when a row happened or began. */
function trendQuestion(row: string, dates: string[], total: string | undefined): string | undefined {
  if (total && dates.length > 0) return `Show ${total} by month`;
  const stem = row.split(' ').at(-1)?.slice(0, 5) ?? row;
  if (dates.some((date) => EVENT_DATE.test(date) || date.startsWith(stem)))
    return `How many ${plural(row)} were there each month?`;
  return dates.some((date) => START_DATE.test(date)) ? `How many new ${plural(row)} were there each month?` : undefined;
}

/** The best categories of a table, and of the tables that it refers to. */
function categoriesOf(view: DatabaseView, table: Table, parents: Table[]): string[] {
  const own = labelsWith(view, table, 'category').map((words) => ({
    by: categoryWords(words),
    order: categoryOrder(words),
  }));
  const inherited = parents.flatMap((parent) => {
    const owner = rowWords(view, parent);
    if (!owner) return [];
    if (namesCategory(owner) && hasName(view, parent)) return { by: owner, order: categoryOrder(owner) };
    return labelsWith(view, parent, 'category').map((words) => ({
      by: categoryWords(words.includes(owner) ? words : `${owner} ${words}`),
      order: categoryOrder(words) + JOIN_STEPS,
    }));
  });
  const best = [...own, ...inherited].sort((a, b) => a.order - b.order);
  return [...new Set(best.map(({ by }) => by))].slice(0, MAX_CATEGORIES);
}

function breakdown(figure: string, by: string): Suggestion {
  return { form: 'breakdown', by, text: `Break down ${figure} by ${by}` };
}

function when(condition: unknown, suggestion: Suggestion): Suggestion[] {
  return condition ? [suggestion] : [];
}

/** What one of a table's rows is called. Undefined if its subject is personal, as pay is, or its name is a code. */
function rowWords({ schema }: DatabaseView, table: Table): string | undefined {
  if (table.kind === 'fulltext' || looksPersonal(table.name)) return undefined;
  const label = rowLabel(table);
  const words = label.replace(namePrefix(schema), '').trim();
  return /\d/.test(words) || /^[a-z]{1,2}$/.test(words) ? undefined : words;
}

/** The few letters with which some schemas start the name of every table and column, as in `xyOrder.xyOrderDate`. */
const namePrefix = remembered(({ tables }: Schema) => {
  const names = tables.flatMap(({ name, columns }) => [name, ...columns.map((column) => column.name)]);
  const prefixes = [3, 2].map((length) => names[0]?.slice(0, length).toLowerCase() ?? '');
  const shared = prefixes.find((prefix) => names.every((name) => name.toLowerCase().startsWith(prefix)));
  return tables.length > 2 && shared ? plainName(shared) : '';
}, new WeakMap());

function labelsWith(view: DatabaseView, table: Table, role: ColumnRole): string[] {
  return table.columns.flatMap((column) => {
    // A partitioned table has its date in its key.
    if ((role !== 'date' && isKeyColumn(table, column)) || isPersonal(view, table, column)) return [];
    const label = columnLabel({ table, column });
    const hasRole = [label, plainName(column.name)].some((words) => columnRole(column, words) === role);
    return hasRole ? label.replace(/ (in )?(cents|usd|eur|gbp)$/i, '') : [];
  });
}

/** Whether an answer can list a table's rows by name, and name no person in doing so. */
function hasName(view: DatabaseView, table: Table): boolean {
  const row = rowLabel(table);
  return table.columns.some((column) => {
    const label = columnLabel({ table, column });
    const isName = isPlainName(column.name) || ['name', 'title', row, `${row} name`].includes(label);
    return isName && !isPersonal(view, table, column);
  });
}

function isPersonal({ personal }: DatabaseView, table: Table, column: Column): boolean {
  return personal.has(column) || looksPersonal(column.name, table.name);
}

function readsPersonal(view: DatabaseView, model: SemanticModel, sql: string): boolean {
  const table = view.metrics.layer.visibleTable(model.table);
  const names = tokenize(sql, view.schema.dialect).map(foldedName);
  return (
    !table ||
    table.columns.some((column) => names.includes(column.name.toLowerCase()) && isPersonal(view, table, column))
  );
}

/** The sum of a column, as in "total invoice amount" and "total revenue". Undefined if its name is not plain. */
function amountWords(row: string, column: string): string | undefined {
  const words = column.replace(/^total ?| total$/, '');
  if (words === 'sale price') return 'total sales';
  if (words === '' || words === row || words === 'price') return `total ${row} value`;
  if (words === 'amount') return `total ${row} amount`;
  return words.split(' ').every((word) => word.length > 3 || /^(net|tax|fee|tip|ad)$/.test(word))
    ? `total ${words}`
    : undefined;
}

function categoryWords(words: string, owner?: string): string {
  const bare = singular(words.replace(/ name$/, ''));
  return owner && VAGUE_CATEGORY.test(bare) ? `${owner} ${bare}` : bare;
}

function succeeds(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (error instanceof QueryError) return false;
    throw error;
  }
}
