import type { Condition, Segment, Sums } from './breakdown.ts';
import { type Contrast, type Figure, minus, type Pair, totalsOf, without } from './figure.ts';

// A driver is a segment that changed in another way than the rest did, by more than chance explains. The largest
// segment usually holds most of any change, which is no reason to name it.

export type Driver = Contrast & { segment: Segment };

/** How often chance alone may make some segment stand out, at each of the two depths. */
const FALSE_ALARMS = 0.01;
/** A driver must account for this share of the change, and for this share of the figure itself. */
const MIN_SHARE_OF_CHANGE = 0.15;
const MIN_SHARE_OF_FIGURE = 0.005;
const MAX_DRIVERS = 4;
const PARENTS = 5;
/** Only this many of the largest segments are used to measure the noise. */
const NOISE_SEGMENTS = 60;
/** With this many segments, the noise can also be read from how the typical one changed. */
const MIN_FOR_TYPICAL = 20;
/** The median of a squared standard normal variable. The typical change is a rough guide, so it gets a margin. */
const USUAL_MEDIAN = 0.455;
const TYPICAL_MARGIN = 3;

export class DriverSearch {
  readonly #figure: Figure;
  readonly #whole: Pair;
  readonly #singles: Segment[];
  readonly #noise: { variance: number; freedom: number };

  constructor(figure: Figure, whole: Segment, singles: Segment[]) {
    this.#figure = figure;
    this.#whole = totalsOf(whole);
    this.#singles = singles;
    this.#noise = measureNoise(figure, whole, singles.slice(0, NOISE_SEGMENTS));
  }

  /** The segments that are worth a closer look. */
  get parents(): Segment[] {
    return this.#ranked(this.#singles, this.#whole)
      .slice(0, PARENTS)
      .map(({ segment }) => segment);
  }

  /** The best first. No two share a row, so their contributions add up. */
  drivers(pairs: Segment[]): Driver[] {
    const change = this.#figure.valueOf(this.#whole[1]) - this.#figure.valueOf(this.#whole[0]);
    const least = Math.max(
      MIN_SHARE_OF_CHANGE * Math.abs(change),
      MIN_SHARE_OF_FIGURE * Math.abs(this.#figure.valueOf(this.#whole[0])),
    );
    // The pairs were picked by the data, so every pair that might have been counts as a test.
    const tests = [0, this.#singles.length, this.#singles.length ** 2 / 2];
    const candidates = [...this.#singles, ...pairs.filter((pair) => this.#isNarrowerCause(pair))];
    const found: Driver[] = [];
    let rest = this.#whole;
    while (found.length < MAX_DRIVERS) {
      const open = candidates.filter((segment) => found.every((driver) => areDisjoint(driver.segment, segment)));
      const best = this.#ranked(open, rest).find(
        ({ segment, score, excess }) =>
          score > this.#threshold(tests[segment.conditions.length] ?? 1) && Math.abs(excess) >= least,
      );
      if (!best) break;
      found.push(best);
      rest = without(rest, totalsOf(best.segment));
    }
    return found;
  }

  /** Of two halves, each differs as much from the other. The one that itself moved more goes first. */
  #ranked(segments: Segment[], whole: Pair): Driver[] {
    const movement = ({ segment, effect }: Driver) => {
      const pair = totalsOf(segment);
      const [before, after] = [this.#figure.valueOf(pair[0]), this.#figure.valueOf(pair[1])];
      if (effect === 'mix') return this.#figure.shareOf(pair[1], whole[1]) - this.#figure.shareOf(pair[0], whole[0]);
      return Math.abs(after - before) / (Math.abs(after) + Math.abs(before)) || 0;
    };
    const difference = (a: number, b: number) => (Math.abs(a - b) > 1e-6 * Math.abs(a) ? a - b : 0);
    const place = ({ segment: { conditions } }: Driver) => conditions.length;
    return segments
      .map((segment) => ({ ...this.#figure.contrast(totalsOf(segment), whole), segment }))
      .sort((a, b) => difference(b.score, a.score) || difference(movement(b), movement(a)) || place(a) - place(b));
  }

  /** Whether a pair changed unlike the rest of each of its two segments. Otherwise one of those says it more simply. */
  #isNarrowerCause(pair: Segment): boolean {
    return pair.conditions.every((condition) => {
      const parent = this.#singles.find(({ conditions: [only] }) => only && isSame(only, condition));
      return parent && this.#figure.contrast(totalsOf(pair), totalsOf(parent)).score > this.#threshold(1);
    });
  }

  /** The score that chance passes only rarely, in this many tests. It approximates a quantile of Student's t. */
  #threshold(tests: number): number {
    const { variance, freedom } = this.#noise;
    const tail = 2 * Math.log((2 * Math.max(tests, 1)) / FALSE_ALARMS);
    const normal = tail - Math.log(2 * Math.PI * (tail - 2));
    const student = Number.isFinite(freedom)
      ? freedom * Math.expm1((normal * (freedom - 1.5)) / (freedom - 1) ** 2)
      : normal;
    return Math.sqrt(variance * Math.max(student, normal));
  }
}

/**
 * The variance that scores have by chance, with the degrees of freedom of that estimate. It is 1 where rows are chance
 * events, more where they come in bursts, and less where each is a day's total or a subscription that recurs.
 */
function measureNoise(figure: Figure, whole: Segment, singles: Segment[]) {
  const dimensions = Map.groupBy(singles, ({ conditions: [only] }) => only?.dimension);
  const varied = [...dimensions.values()].filter(({ length }) => length > 1);
  const segments = varied.flat();
  const hasRows = (sums: Sums) => sums.some(({ squares }) => squares > 0);

  // Each slice of a period is compared with the others, as if it were a period of its own.
  let freedom = 0;
  const placebos = ([0, 1] as const).flatMap((side) => {
    const turns = whole.slices[side].flatMap((sums, turn) => (hasRows(sums) ? turn : []));
    if (turns.length < 2) return [];
    freedom += (turns.length - 1) * (segments.length - varied.length);
    const split = (segment: Segment, turn: number): Pair => {
      const slice = segment.slices[side][turn] ?? [];
      return [minus(totalsOf(segment)[side], slice), slice];
    };
    return turns.flatMap((turn) =>
      segments.flatMap((one) => figure.scoreOfChance(split(one, turn), split(whole, turn)) ?? []),
    );
  });
  const bySlices =
    freedom >= 4 && placebos.length > 0
      ? { variance: placebos.reduce((sum, score) => sum + score ** 2, 0) / placebos.length, freedom }
      : { variance: 1, freedom: Number.POSITIVE_INFINITY };

  const scores = segments
    .flatMap((one) => figure.scoreOfChance(totalsOf(one), totalsOf(whole)) ?? [])
    .sort((a, b) => a - b);
  const typical = (TYPICAL_MARGIN * (scores[scores.length >> 1] ?? 0) ** 2) / USUAL_MEDIAN;
  const isSteadier = scores.length >= MIN_FOR_TYPICAL && typical < bySlices.variance;
  return isSteadier ? { variance: typical, freedom: scores.length } : bySlices;
}

function isSame(a: Condition, b: Condition): boolean {
  return a.dimension === b.dimension && a.value?.text === b.value?.text;
}

function areDisjoint(a: Segment, b: Segment): boolean {
  return a.conditions.some((one) =>
    b.conditions.some((other) => other.dimension === one.dimension && !isSame(one, other)),
  );
}
