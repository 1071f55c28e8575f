import type { Segment } from './breakdown.ts';
import { type Figure, hasRows, minus, type Pair, totalsOf } from './figure.ts';
import type { Dimension } from './subject.ts';

// A score takes rows for chance events, and then has a variance of 1. Real rows come in bursts, or are a day's totals,
// or recur each month. So the variance is measured: each slice of a period is compared with the others, as if it were a
// period of its own.

/** A variance, with the degrees of freedom of its estimate. */
type Estimate = { variance: number; freedom: number };

/** How often chance alone may make some segment stand out, by each of the ways in which one can. */
const FALSE_ALARMS = 0.007;
/** Only this many of a dimension's largest segments are used. */
const MAX_SEGMENTS = 20;
/** A dimension borrows the estimates of others, unless their variance is this many times smaller than its own. */
const QUIETER = 10;
/** With this many segments, how the typical one changed shows whether periods are more alike than slices. */
const MIN_FOR_TYPICAL = 20;
/** The median of a squared standard normal variable. The typical change is a rough guide, so it gets a margin. */
const USUAL_MEDIAN = 0.455;
const TYPICAL_MARGIN = 3;
/** With fewer dimensions, the typical segment may be one that a real change has moved. */
const MIN_DIMENSIONS = 3;
const UNMEASURED: Estimate = { variance: 1, freedom: Number.POSITIVE_INFINITY };

/** How large a segment's score may be by chance. */
export class Noise {
  readonly #estimates = new Map<Dimension | undefined, { own: Estimate; borrowed: Estimate }>();
  /** How much more the periods differ by chance than the estimates say. */
  readonly #scale: number;
  /** False where there were neither slices nor enough segments to go by. */
  readonly isMeasured: boolean;

  /** `singles` are the segments of one dimension each, the largest first. */
  constructor(figure: Figure, whole: Segment, singles: Segment[]) {
    const dimensions = Array.from(
      Map.groupBy(singles, ({ conditions: [only] }) => only?.dimension),
      ([dimension, all]) => {
        const segments = all.slice(0, MAX_SEGMENTS);
        return { dimension, segments, own: betweenSlices(figure, whole, segments) };
      },
    ).filter(({ segments }) => segments.length > 1);
    const changes = dimensions.flatMap(({ dimension, segments, own }) => {
      const borrowed = pooled(
        dimensions.flatMap((other) =>
          own && other.own && other.own.variance * QUIETER >= own.variance ? other.own : [],
        ),
      );
      this.#estimates.set(dimension, { own: own ?? borrowed, borrowed });
      const scores = segments.flatMap((one) => figure.scoreOfChance(totalsOf(one), totalsOf(whole)) ?? []);
      return scores.map((score) => score ** 2 / (own ?? borrowed).variance || 0);
    });
    const typical = (changes.sort((a, b) => a - b)[changes.length >> 1] ?? 0) / USUAL_MEDIAN;
    const hasSlices = dimensions.some(({ own }) => own);
    const steadier = changes.length < MIN_FOR_TYPICAL ? 1 : Math.min(TYPICAL_MARGIN * typical, 1);
    // Without slices, only the typical change can show that rows come in bursts.
    this.#scale = hasSlices || dimensions.length < MIN_DIMENSIONS ? steadier : Math.max(steadier, typical);
    this.isMeasured = hasSlices || changes.length >= MIN_FOR_TYPICAL;
  }

  /** The score that chance passes only rarely, where a segment is one of this many that were tested. */
  threshold({ conditions }: Segment, tests: number): number {
    const limits = conditions.map(({ dimension }) => {
      const { own, borrowed } = this.#estimates.get(dimension) ?? { own: UNMEASURED, borrowed: UNMEASURED };
      return Math.min(squaredLimit(own, tests), squaredLimit(borrowed, tests));
    });
    return Math.sqrt(this.#scale * Math.max(...limits));
  }
}

/** Undefined where a period has only one slice, as a balance or a single day does. */
function betweenSlices(figure: Figure, whole: Segment, segments: Segment[]): Estimate | undefined {
  const estimates = ([0, 1] as const).flatMap((side) => {
    const turns = whole.slices[side].flatMap((sums, turn) => (hasRows(sums) ? turn : []));
    const split = (segment: Segment, turn: number): Pair => {
      const slice = segment.slices[side][turn] ?? [];
      return [minus(totalsOf(segment)[side], slice), slice];
    };
    const scores = turns.flatMap((turn) =>
      segments.flatMap((one) => figure.scoreOfChance(split(one, turn), split(whole, turn)) ?? []),
    );
    const freedom = (turns.length - 1) * (scores.length / turns.length - 1);
    return freedom >= 1
      ? { variance: scores.reduce((sum, score) => sum + score ** 2, 0) / scores.length, freedom }
      : [];
  });
  return estimates.length > 0 ? pooled(estimates) : undefined;
}

function pooled(estimates: Estimate[]): Estimate {
  const freedom = estimates.reduce((sum, one) => sum + one.freedom, 0);
  const total = estimates.reduce((sum, one) => sum + one.variance * one.freedom, 0);
  return freedom > 0 ? { variance: total / freedom, freedom } : UNMEASURED;
}

/** Approximates the square of a quantile of Student's t, by way of the normal one. */
function squaredLimit({ variance, freedom }: Estimate, tests: number): number {
  const tail = 2 * Math.log((2 * Math.max(tests, 1)) / FALSE_ALARMS);
  const normal = tail - Math.log(2 * Math.PI * (tail - 2));
  if (!Number.isFinite(freedom)) return variance * normal;
  return freedom < 2
    ? Number.POSITIVE_INFINITY
    : variance * freedom * Math.expm1((normal * (freedom - 1.5)) / (freedom - 1) ** 2);
}
