import { plural } from '../../core/inflect.ts';
import { upperFirst } from '../../core/text.ts';
import { grainWords } from '../../metrics/describe.ts';
import { type FieldReference, LINK, METRIC_TIME } from '../../metrics/language/references.ts';
import { grainOf } from '../../sql/query/grain.ts';
import { originOf, resolved } from '../../sql/query/lineage.ts';
import { timeFormOf } from '../../sql/query/times.ts';
import type { Expression, Output } from '../../sql/query/tree.ts';
import { columnLabel, fieldLabel, rowsLabel, spokenName } from '../labels.ts';

// The headers of a result, for someone who has never seen the query.

const AGGREGATES: Record<string, string> = {
  sum: 'total',
  avg: 'average',
  median: 'median',
  min: 'lowest',
  max: 'highest',
};

/** A name that the query gave is kept, in plain words. Where it gave none, the label says what is worked out. */
export function outputLabel(name: string, output: Output | undefined): string {
  const worked = output && !output.name && expressionLabel(output.expression);
  const isIdentifier = /^[\p{L}\p{M}\p{N}_]+$/u.test(name) && !/^\p{Lu}{2,4}$/u.test(name);
  return upperFirst(worked || (isIdentifier ? spokenName(name) || name : name));
}

/** `subscription__plan__tier` is "Plan tier", and `metric_time__month` is "Month". */
export function groupLabel({ name, grain, datePart }: FieldReference): string | undefined {
  if (datePart) return undefined;
  if (name === METRIC_TIME) return upperFirst(grainWords(grain ?? 'day'));
  const label = fieldLabel(name.split(LINK).slice(-2).join(LINK));
  return upperFirst(grain && grain !== 'day' ? `${label} (${grainWords(grain)})` : label);
}

function expressionLabel(written: Expression): string | undefined {
  const expression = resolved(written);
  const origin = originOf(expression);
  if (origin) return columnLabel(origin);
  const form = timeFormOf(expression);
  if (form) return form.unit;
  if (expression.kind === 'cast') return expressionLabel(expression.operand);
  if (expression.kind !== 'call' || expression.window || expression.filter) return undefined;
  const { name, args, isDistinct, scope } = expression;
  const [first] = args;
  if (name === 'count' && (!first || first.kind === 'row' || first.kind === 'literal')) {
    const [source, another] = grainOf(scope);
    return source?.table && !another ? `number of ${rowsLabel(source.table)}` : 'count';
  }
  const of = first && expressionLabel(first);
  if (!of || name === 'round' || name === 'coalesce') return of;
  if (name === 'count') return `number of ${isDistinct ? 'different ' : ''}${plural(of)}`;
  const isTime = first.type === 'date' || first.type === 'timestamp';
  const word = isTime ? { min: 'earliest', max: 'latest' }[name] : AGGREGATES[name];
  return word && (of.startsWith(`${word} `) ? of : `${word} ${of}`);
}
