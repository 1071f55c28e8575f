import { plural } from '../core/inflect.ts';
import type { Grain, Measure, Metric, Window } from './definitions.ts';
import { LINK, METRIC_TIME } from './language/references.ts';
import type { SemanticLayer } from './semantic-layer.ts';

// What people and models are told about a metric.

const AGGREGATES: Record<Measure['aggregate'], string> = {
  sum: 'The sum of',
  min: 'The least',
  max: 'The greatest',
  average: 'The average of',
  count_distinct: 'The number of different',
  percentile: 'A percentile of',
};

/** A metric's name for people. */
export function labelOf({ name, label }: Metric): string {
  return label ?? name.replaceAll('_', ' ').replace(/^./u, (first) => first.toUpperCase());
}

/** A metric's own description. Where it has none, this is made from its definition. */
export function meaningOf(metric: Metric): string {
  return metric.description || definitionWords(metric);
}

/**
 * The names that a macro may group and filter a metric by. A second way to a model, whose dimensions are then listed
 * already, is given once, as `subscription__account__*`.
 */
export function namesToGroupBy(layer: SemanticLayer, metric: Metric): string[] {
  const hasTime = layer.measuresOf(metric).every(({ time }) => time !== undefined);
  const names = layer.fieldsOf([metric]).flatMap(({ name, dimension }) => {
    const links = name.split(LINK).slice(0, -1);
    if (links.length > 1) return [...links, '*'].join(LINK);
    return dimension || links.length === 0 ? name : [];
  });
  return [...new Set([...(hasTime ? [METRIC_TIME] : []), ...names])];
}

export function grainWords(grain: Grain): string {
  return grain.replace('_', ' ');
}

function definitionWords(metric: Metric): string {
  switch (metric.kind) {
    case 'simple':
      return `${measureWords(metric.measure)}.`;
    case 'derived': {
      const inputs = metric.inputs.flatMap(({ alias, metric: name, filters, offset, offsetToGrain }) => {
        const when = offset
          ? ` ${windowWords(offset)} before`
          : offsetToGrain
            ? ` at the start of the ${grainWords(offsetToGrain)}`
            : '';
        const words = `${name}${when}${filterWords(filters)}`;
        return words === alias ? [] : `, with ${words} as ${alias}`;
      });
      return `${metric.formula}${inputs.join('')}${filterWords(metric.filters)}.`;
    }
    case 'cumulative': {
      const { window, toDate, periodValue } = metric;
      const reach = window
        ? `over the last ${windowWords(window)}`
        : `${toDate ? `in the ${grainWords(toDate)} ` : ''}so far`;
      const day =
        periodValue === 'average' ? "averaged over each period's days" : `on each period's ${periodValue} day`;
      return `${measureWords(metric.measure)}, ${reach}, ${day}.`;
    }
    case 'conversion': {
      const { base, conversion, window, isRate } = metric;
      const within = window ? ` within ${windowWords(window)}` : '';
      const converted = `${measureWords(conversion)}, where that follows a row of ${base.model}${filterWords(base.filters)}${within}`;
      return `${converted}${isRate ? ', as a share of those rows' : ''}.`;
    }
  }
}

function measureWords({ aggregate, sql, model, time, nonAdditive, percentile, filters }: Measure): string {
  const kind = percentile?.share === 0.5 ? 'The median of' : AGGREGATES[aggregate];
  const counted = /^CASE WHEN (.*) THEN 1 ELSE 0 END$/.exec(sql)?.[1];
  const rows = `The number of rows in ${model}${counted ? ` with ${counted}` : ''}`;
  const what = aggregate === 'sum' && (counted || sql === '1') ? rows : `${kind} ${sql} in ${model}`;
  const date = nonAdditive ? `, on the ${nonAdditive.choice === 'max' ? 'last' : 'first'} date of the period` : '';
  return `${what}${filterWords(filters)}${time ? `, by ${time}` : ''}${date}`;
}

function filterWords(templates: string[]): string {
  const plain = (call: string) => {
    const [first = '', second] = Array.from(call.matchAll(/'((?:[^'\\]|\\.)*)'/g), ([, text = '']) =>
      text.replace(/\\(.)/g, '$1'),
    );
    return second && /^\W*Column/.test(call) ? `${second}.${first}` : first;
  };
  const conditions = templates.map((template) =>
    template
      .replace(/\{\{.*?\}\}/gs, plain)
      .replace(/\s+/g, ' ')
      .trim(),
  );
  const grouped = conditions.map((one) => (conditions.length > 1 && /\bor\b/i.test(one) ? `(${one})` : one));
  return grouped.length > 0 ? ` where ${grouped.join(' and ')}` : '';
}

function windowWords({ count, unit }: Window): string {
  return `${count} ${count === 1 ? unit : plural(unit)}`;
}
