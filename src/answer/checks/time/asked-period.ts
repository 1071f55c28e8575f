import { yearOf } from '../../../core/calendar.ts';
import { splitCamelCase } from '../../../core/text.ts';
import { isCall } from '../../../sql/query/expression.ts';
import { grainOf } from '../../../sql/query/grain.ts';
import { inputsOf, originOf, originsOf } from '../../../sql/query/lineage.ts';
import { isClock } from '../../../sql/query/times.ts';
import type { Field } from '../../../sql/query/tree.ts';
import { fieldSql } from '../../../sql/query/write-sql.ts';
import type { Finding, Subject } from '../check.ts';
import { addCondition } from '../probe-sql.ts';
import { expressionsUsedBy, textsUsedBy } from '../query-uses.ts';
import { isTime, limitsTime } from './conditions.ts';
import { type NamedPeriod, namedPeriods } from './named-periods.ts';
import { otherPeriod, within } from './other-period.ts';
import { wholePeriodAsked } from './whole-period.ts';

/** Compares the period that the question names with the one that the query sets, if it sets any. */
export function* askedPeriod(subject: Subject): Iterable<Finding> {
  const { query, question, now } = subject;
  const named = namedPeriods(question, now);
  const [first] = named;
  // "Against last year" may be met by a window that looks back from each row.
  if (!first || (first.isRelative && query.expressions.some((part) => isCall(part, 'lag', 'lead')))) return;
  const finding = picksByTime(subject, named) ? otherPeriod(subject) : unusedPeriod(subject, named, first);
  if (finding) yield finding;
}

function unusedPeriod(subject: Subject, named: NamedPeriod[], first: NamedPeriod): Finding {
  const asked = wholePeriodAsked(subject.question, named);
  const words = asked ? subject.question.slice(first.start, named.at(-1)?.end) : first.text;
  const field = asked && onlyTimeField(subject);
  const replacements = field && addCondition(field.source.scope, within(subject, fieldSql(field), asked));
  return {
    kind: 'unused-period',
    warning: `The question says "${words}", but the query is not limited to any period.`,
    advice: `The question says ${JSON.stringify(words)}, and the query has no condition on a date.`,
    other: replacements && { label: `Only ${words}`, replacements },
  };
}

/** Whether anything in the query may stand for a period: a test of a time, the clock, or a text with the year in it. */
function picksByTime({ query }: Subject, named: NamedPeriod[]): boolean {
  const used = splitCamelCase(textsUsedBy(query).join(' ')).toLowerCase();
  const takesLatest = query.scopes.some(
    ({ limit, order }) => limit && order.some(({ expression }) => inputsOf(expression).some(isTime)),
  );
  const testsTime = query.expressions.some((part) => limitsTime(part) || isClock(part));
  return takesLatest || testsTime || named.flatMap(marksOf).some((mark) => mark.test(used));
}

/** What a value or a column's name would hold if it stood for a period, as `sales_2026`, `q1` and `ytd` do. */
function marksOf({ text, period }: NamedPeriod): RegExp[] {
  const words = text.toLowerCase().replace(/(\w)\w+[- ]to[- ]date/, '$1td');
  const [mark] = /\d{4}|\b(q[1-4]|[ymq]td)\b|^fy|^\p{L}{3}/u.exec(words) ?? [];
  const year = period && yearOf(period.from);
  // The "mar" of March counts in `mar_sales`, and not in `summary`.
  return [mark, year].flatMap((one) => (one ? new RegExp(/^\d/.test(`${one}`) ? `${one}` : `(?<![a-z])${one}`) : []));
}

/** The one date that the query reads, or else the one date of the rows that it adds up. */
function onlyTimeField({ query }: Subject): Field | undefined {
  const isDate = ({ type, column }: Field) => column !== undefined && (type === 'date' || type === 'timestamp');
  const read = new Set(
    expressionsUsedBy(query)
      .flatMap((part) => originOf(part)?.field ?? [])
      .filter(isDate),
  );
  const grouped = query.scopes.filter(({ isGrouped }) => isGrouped);
  const summed = grouped.flatMap((scope) => [
    ...scope.aggregates.flatMap(originsOf).map(({ source }) => source),
    ...grainOf(scope),
  ]);
  const recorded = [...new Set(summed)].flatMap(({ fields }) => fields.filter(isDate));
  const ofEvents = recorded.filter(({ name }) => !/update|modif|load|delet|birth/i.test(name));
  const [only, another] = read.size > 0 ? read : ofEvents;
  return another ? undefined : only;
}
