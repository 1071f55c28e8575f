import type { Components, Term } from '../../metrics/components.ts';
import type { Measure } from '../../metrics/definitions.ts';
import type { Segment, Sums } from './breakdown.ts';

/** The sums of the same segment in two sets of rows, such as two periods. */
export type Pair = [before: Sums, after: Sums];

/** How differently a segment changed from the rest. */
export interface Contrast {
  /** The size of the difference, in standard errors. */
  score: number;
  /** How much of the whole change is owed to that difference. */
  excess: number;
  /** How well the segment alone describes the change. It can only be compared with another segment's. */
  fit: number;
  /** For a ratio: whether the score is that of the segment's own ratio, or of its share of the denominator. */
  effect?: 'rate' | 'mix';
}

/** A ratio over both periods and its change between them, each with its variance. */
type Ratios = Record<'level' | 'levelVariance' | 'change' | 'changeVariance', number>;

/** A difference smaller than this share of a sum is rounding, and one smaller than the second share of a ratio is too. */
const ROUNDING = 1e-12;
const PRECISION = 1e-9;
/** One term is named alone if it is this many times the other. */
const DOMINANCE = 3;

export function totalsOf({ slices: [before, after] }: Segment): Pair {
  return [before.reduce(plus), after.reduce(plus)];
}

export function plus(a: Sums, b: Sums): Sums {
  return combined(a, b, (x, y) => x + y);
}

export function minus(a: Sums, b: Sums): Sums {
  return combined(a, b, (x, y) => (Math.abs(x - y) > ROUNDING * Math.abs(x) ? x - y : 0));
}

function combined(a: Sums, b: Sums, operation: (x: number, y: number) => number): Sums {
  return a.map(({ sum, products }, at) => ({
    sum: operation(sum, b[at]?.sum ?? 0),
    products: products.map((product, other) => operation(product, b[at]?.products[other] ?? 0)),
  }));
}

export function hasRows(sums: Sums): boolean {
  return sums.some(({ products }) => products.some((product) => product !== 0));
}

export function without(whole: Pair, part: Pair): Pair {
  return [minus(whole[0], part[0]), minus(whole[1], part[1])];
}

/**
 * The arithmetic of a metric over the sums of its measures. Standard errors take each row for a chance event, so the
 * variance of a sum is the sum of its squares.
 */
export class Figure {
  readonly measures: Measure[];
  readonly #numerator: number[];
  readonly #denominator?: number[];

  constructor({ numerator, denominator }: Components) {
    const keyOf = (measure: Measure) => JSON.stringify(measure);
    const all = [...numerator, ...(denominator ?? [])].map(({ measure }) => [keyOf(measure), measure] as const);
    this.measures = [...new Map(all).values()];
    const weightsIn = (terms: Term[]) =>
      this.measures.map((one) =>
        terms.reduce((total, { measure, weight }) => total + (keyOf(measure) === keyOf(one) ? weight : 0), 0),
      );
    this.#numerator = weightsIn(numerator);
    this.#denominator = denominator && weightsIn(denominator);
  }

  get isRatio(): boolean {
    return this.#denominator !== undefined;
  }

  /** A ratio's denominator, as a figure of its own. */
  get denominator(): Figure | undefined {
    const terms = this.#denominator?.flatMap((weight, at) =>
      this.measures[at] ? { measure: this.measures[at], weight } : [],
    );
    return terms && new Figure({ numerator: terms });
  }

  /** NaN for a ratio that has nothing to divide by. */
  valueOf(sums: Sums): number {
    const value = totalOf(this.#numerator, sums) / (this.#denominator ? totalOf(this.#denominator, sums) : 1);
    return Number.isFinite(value) ? value : Number.NaN;
  }

  /** A segment's share of a ratio's denominator. */
  shareOf(part: Sums, whole: Sums): number {
    return totalOf(this.#denominator ?? [], part) / totalOf(this.#denominator ?? [], whole);
  }

  /**
   * The part of the whole change that falls to a segment. The parts of disjoint segments add up to the change. For a
   * ratio it has two terms: the segment's own ratio moved, or a segment above or below the average gained in share.
   */
  contributionOf(part: Pair, whole: Pair): number {
    if (!this.#denominator) return this.valueOf(part[1]) - this.valueOf(part[0]);
    const average = (this.valueOf(whole[0]) + this.valueOf(whole[1])) / 2;
    const weights = this.#deviationFrom(average);
    const at = (side: 0 | 1) => totalOf(weights, part[side]) / totalOf(this.#denominator ?? [], whole[side]);
    return at(1) - at(0);
  }

  /** For a ratio: which of those two terms makes up a segment's contribution. */
  effectOf(part: Pair, whole: Pair): 'rate' | 'mix' | 'both' | undefined {
    if (!this.#denominator) return undefined;
    const share = (this.shareOf(part[0], whole[0]) + this.shareOf(part[1], whole[1])) / 2;
    const rate = share * (this.valueOf(part[1]) - this.valueOf(part[0])) || 0;
    const mix = this.contributionOf(part, whole) - rate;
    if (Math.abs(rate) > DOMINANCE * Math.abs(mix)) return 'rate';
    return Math.abs(mix) > DOMINANCE * Math.abs(rate) ? 'mix' : 'both';
  }

  /** Compares a segment with the rest of a whole that holds it. */
  contrast(part: Pair, whole: Pair): Contrast {
    const rest = without(whole, part);
    if (!this.#denominator) {
      const contrast = contrastOfSums(this.#numerator, part, rest);
      return { ...contrast, fit: contrast.score };
    }
    const [own, other] = [this.#ratiosOf(part), this.#ratiosOf(rest)];
    const [shareBefore, shareAfter] = [this.shareOf(part[0], whole[0]), this.shareOf(part[1], whole[1])];
    const floor = (PRECISION * this.valueOf(plus(...whole))) ** 2;
    const scoreOf = (difference: number, variance: number) => Math.abs(difference) / Math.sqrt(variance + floor) || 0;

    const moved = own.change - other.change;
    const rate = {
      score: rateScore(own, other, floor) || 0,
      excess: (moved * (shareBefore + shareAfter)) / 2 || 0,
    };
    // A change of share moves the ratio only if the segment's ratio also differs from the rest's.
    const gap = own.level - other.level;
    const mix = {
      score: Math.min(
        contrastOfSums(this.#denominator, part, rest).score,
        scoreOf(gap, own.levelVariance + other.levelVariance),
      ),
      excess: gap * (shareAfter - shareBefore) || 0,
    };
    // A score would favour a steady segment beside the one that moved, since the steady one has less noise.
    const share = (shareBefore + shareAfter) / 2;
    const spread = Math.sqrt(share * (1 - share));
    const fit = Math.max(
      Math.abs(moved) * spread || 0,
      (Math.abs(mix.excess) * Math.max(share, 1 - share)) / spread || 0,
    );
    const excess = rate.excess + mix.excess;
    return mix.score > rate.score
      ? { score: mix.score, excess, fit, effect: 'mix' }
      : { score: rate.score, excess, fit, effect: 'rate' };
  }

  /** The score of a segment's own ratio against the rest's, or of its sum. Chance alone gives it a variance of 1. */
  scoreOfChance(part: Pair, whole: Pair): number | undefined {
    const rest = without(whole, part);
    if (!hasRows(plus(...part)) || !hasRows(plus(...rest))) return undefined;
    if (!this.#denominator) return contrastOfSums(this.#numerator, part, rest).score;
    const score = rateScore(this.#ratiosOf(part), this.#ratiosOf(rest));
    return Number.isFinite(score) ? score : undefined;
  }

  #ratiosOf([before, after]: Pair): Ratios {
    const both = plus(before, after);
    const level = this.valueOf(both);
    const size = (sums: Sums) => Math.abs(totalOf(this.#denominator ?? [], sums));
    const unitVariance = varianceOf(this.#deviationFrom(level), both) / size(both);
    return {
      level,
      levelVariance: unitVariance / size(both),
      change: this.valueOf(after) - this.valueOf(before),
      changeVariance: unitVariance / size(before) + unitVariance / size(after),
    };
  }

  /** The weights of `numerator - ratio * denominator`. */
  #deviationFrom(ratio: number): number[] {
    return this.#numerator.map((weight, at) => weight - ratio * (this.#denominator?.[at] ?? 0));
  }
}

/** How differently two ratios changed, in standard errors. `floor` is added to the variance. */
function rateScore(own: Ratios, other: Ratios, floor = 0): number {
  return Math.abs(own.change - other.change) / Math.sqrt(own.changeVariance + other.changeVariance + floor);
}

/** The score test of whether a segment's total divides between the two periods as the rest's does. */
function contrastOfSums(weights: number[], part: Pair, rest: Pair): Pick<Contrast, 'score' | 'excess'> {
  const [before = 0, after = 0, restBefore = 0, restAfter = 0] = [...part, ...rest].map((sums) =>
    totalOf(weights, sums),
  );
  const [own = 0, other = 0] = [part, rest].map((pair) => varianceOf(weights, plus(...pair)));
  if (own === 0 || other === 0) return { score: 0, excess: 0 };
  const total = before + after + restBefore + restAfter;
  const shares = [(after + restAfter) / total, (before + after) / total];
  // Totals of mixed signs, as profits are, have no shares. Their plain change is tested.
  const [later = 0.5, size = 0] = shares.every((share) => share > 0 && share < 1) ? shares : [];
  const difference = (1 - later) * after - later * before;
  const variance = later * (1 - later) * ((1 - size) ** 2 * own + size ** 2 * other);
  return { score: Math.abs(difference) / Math.sqrt(variance), excess: difference / (1 - later) / (1 - size) };
}

function totalOf(weights: number[], sums: Sums): number {
  return weights.reduce((total, weight, at) => total + weight * (sums[at]?.sum ?? 0), 0);
}

function varianceOf(weights: number[], sums: Sums): number {
  const terms = sums.flatMap(({ products }, at) =>
    products.map((product, other) => (at === other ? 1 : 2) * product * (weights[at] ?? 0) * (weights[other] ?? 0)),
  );
  return Math.max(
    terms.reduce((total, term) => total + term, 0),
    0,
  );
}
