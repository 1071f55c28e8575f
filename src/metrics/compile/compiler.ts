import type { Input, Metric, MetricOf } from '../definitions.ts';
import { metricError } from '../language/calls.ts';
import { sideBySide } from './combine.ts';
import { conversionValues } from './conversion.ts';
import { cumulativeValues } from './cumulative.ts';
import { formulaValues } from './formula.ts';
import { valuesAtStart, valuesEarlier } from './offset.ts';
import { type Group, Plan, type Request, type Values, type Wanted } from './plan.ts';
import { sharedScan, simpleValues } from './simple.ts';

/** Metrics that name each other more deeply than this do so in a circle. */
const MAX_DEPTH = 20;

/** Turns metrics of any kind into the steps of one query. */
export class Compiler extends Plan {
  #depth = 0;

  /** Several metrics side by side, in one step. Simple metrics over the same rows share one scan. */
  together(wanted: Wanted[], groups: Group[]): Values[] {
    const found = new Map<Wanted, Values | undefined>();
    for (const [first, ...others] of Map.groupBy(wanted, (one) => scanKey(one) ?? one).values()) {
      if (!first) continue;
      const sharing = [first, ...others];
      const measures = sharing.flatMap(([metric]) => (metric.kind === 'simple' ? metric.measure : []));
      const values = others.length > 0 ? sharedScan(this, measures, first[1]) : [this.values(...first)];
      for (const [at, one] of sharing.entries()) found.set(one, values[at]);
    }
    return sideBySide(
      this,
      wanted.flatMap((one) => found.get(one) ?? []),
      groups,
    );
  }

  override values(metric: Metric, request: Request): Values {
    if (this.#depth === MAX_DEPTH) throw metricError(`The metric ${metric.name} is defined by way of itself.`);
    this.#depth += 1;
    const values = this.#valuesByKind(metric, request);
    this.#depth -= 1;
    return values;
  }

  #valuesByKind(metric: Metric, request: Request): Values {
    switch (metric.kind) {
      case 'simple':
        return simpleValues(this, metric.measure, request);
      case 'derived':
        return this.#derivedValues(metric, request);
      case 'cumulative':
        return cumulativeValues(this, metric, request);
      case 'conversion':
        return conversionValues(this, metric, request);
    }
  }

  #derivedValues({ name, formula, inputs, filters }: MetricOf<'derived'>, asked: Request): Values {
    const request = this.withFilters(asked, filters);
    const wantedFor = (input: Input): Wanted => [
      this.layer.input(input.metric),
      this.withFilters(request, input.filters),
    ];
    const plain = inputs.filter(({ offset, offsetToGrain }) => !offset && !offsetToGrain);
    const moved = inputs.filter((input) => !plain.includes(input));
    const movedValues = moved.flatMap((input) => {
      if (input.offset) return valuesEarlier(this, name, wantedFor(input), input.offset);
      return input.offsetToGrain ? valuesAtStart(this, name, wantedFor(input), input.offsetToGrain) : [];
    });
    const values = [...this.together(plain.map(wantedFor), request.groups), ...movedValues];
    const aliases = [...plain, ...moved].map(({ alias }) => alias);
    return formulaValues(this, formula, aliases, sideBySide(this, values, request.groups), request.groups);
  }
}

/** Equal for simple metrics that read the same rows. Undefined for a metric that needs a scan of its own. */
function scanKey([metric, { filters }]: Wanted): string | undefined {
  if (metric.kind !== 'simple' || metric.measure.nonAdditive) return undefined;
  return JSON.stringify([metric.measure.model, metric.measure.time, metric.measure.filters, filters]);
}
