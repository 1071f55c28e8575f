import { DATE_PARTS, type DatePart } from '../../sql/date-syntax.ts';
import { GRAINS, type Grain } from '../definitions.ts';
import { grainNamed } from '../grains.ts';
import { argumentsOf, type CallChain, metricError } from './calls.ts';

export const METRIC_TIME = 'metric_time';
/** Stands between the entities of a path, the dimension and its grain: `account__created_at__month`. */
export const LINK = '__';

/** A dimension or an entity, by a name such as `account__region`. */
export interface FieldReference {
  kind: 'field';
  name: string;
  grain?: Grain;
  datePart?: DatePart;
  /** It is compared with a time of day, which an engine would cut off to match a date. */
  isTimestamp?: boolean;
}

/** SQL over the columns of one table: the metric's own, or one that it reaches. dbt has no such call. */
export interface ColumnReference {
  kind: 'column';
  sql: string;
  table?: string;
}

/** A metric's value for each of an entity, over all time. */
export interface MetricReference {
  kind: 'metric';
  name: string;
  entity: string;
}

export type Reference = FieldReference | ColumnReference | MetricReference;

/** Reads a name such as `metric_time__month` or `metric_time__extract_dow`. */
export function referenceNamed(written: string): FieldReference {
  const parts = written.trim().toLowerCase().split(LINK);
  const last = parts.length > 1 ? parts.at(-1) : undefined;
  const grain = grainNamed(last);
  const datePart = DATE_PARTS.find((part) => last === `extract_${part}`);
  return { kind: 'field', name: parts.slice(0, grain || datePart ? -1 : undefined).join(LINK), grain, datePart };
}

/** The reverse of `referenceNamed`. */
export function nameOf({ name, grain, datePart }: FieldReference): string {
  return [name, datePart ? `extract_${datePart}` : (grain ?? [])].flat().join(LINK);
}

/** Reads a call such as `Dimension('plan__tier', entity_path=['subscription'])`. */
export function readReference({ first, rest }: CallChain): Reference {
  if (first.name === 'Metric') {
    const given = argumentsOf(first, ['metric_name', 'group_by']);
    const [name = '', [entity, another]] = [given.text('metric_name'), given.texts('group_by')];
    if (!entity || another) throw metricError(`Metric('${name}') needs one entity, as in group_by=['account'].`);
    return { kind: 'metric', name: name.toLowerCase(), entity: entity.toLowerCase() };
  }
  if (first.name === 'Column') {
    const given = argumentsOf(first, ['sql', 'table']);
    return { kind: 'column', sql: given.text('sql') ?? '', table: given.text('table') };
  }
  if (!/^(Dimension|TimeDimension|Entity)$/.test(first.name)) {
    throw metricError(`There is no ${first.name}. Use Dimension, TimeDimension, Entity or Metric.`);
  }
  const given = argumentsOf(
    first,
    first.name === 'TimeDimension'
      ? ['name', 'time_granularity_name', 'entity_path', 'descending', 'date_part_name']
      : ['name', 'entity_path'],
  );
  const chained = (method: string) => {
    const call = rest.find(({ name }) => name === method);
    return call && argumentsOf(call, ['name']).text('name');
  };
  const other = rest.find(({ name }) => !/^(grain|date_part|descending)$/.test(name));
  if (other) throw metricError(`${first.name} has no ${other.name}. It has grain and date_part.`);
  const reference = referenceNamed([...given.texts('entity_path'), given.text('name')].join(LINK));
  return {
    ...reference,
    grain: oneOf(GRAINS, chained('grain') ?? given.text('time_granularity_name')) ?? reference.grain,
    datePart: oneOf(DATE_PARTS, chained('date_part') ?? given.text('date_part_name')) ?? reference.datePart,
  };
}

/** A group or a sort key, which may be written as a call, as the name that a `MetricQuery` has for it. */
export function nameIn(chain: CallChain): string {
  const { first, rest } = chain;
  const isDescending = rest.some(({ name, positional }) => name === 'descending' && positional[0] !== false);
  const reference = first.name === 'Metric' ? undefined : readReference(chain);
  const name = reference?.kind === 'field' ? nameOf(reference) : argumentsOf(first, ['name']).text('name');
  return `${isDescending ? '-' : ''}${name}`;
}

function oneOf<Choice extends string>(choices: readonly Choice[], written: string | undefined): Choice | undefined {
  const choice = choices.find((one) => one === written?.toLowerCase());
  if (written !== undefined && !choice) throw metricError(`${written} is not one of: ${choices.join(', ')}.`);
  return choice;
}
