import { isSame, type Segment } from './breakdown.ts';
import { type Contrast, type Figure, type Pair, plus, totalsOf, without } from './figure.ts';
import { Noise } from './noise.ts';

// A driver is a segment that changed in another way than the rest did, by more than chance explains. The largest
// segment usually holds most of any change, which is no reason to name it.

export type Driver = Contrast & { segment: Segment };

/** A driver must account for this share of the change, and for this share of the figure itself. */
const MIN_SHARE_OF_CHANGE = 0.15;
const MIN_SHARE_OF_FIGURE = 0.005;
const MAX_DRIVERS = 4;
const PARENTS = 5;

export class DriverSearch {
  readonly #figure: Figure;
  readonly #whole: Pair;
  readonly #singles: Segment[];
  readonly #noise: Noise;
  /** A change of mix is a change in the denominator, which has its own noise. */
  readonly #mixNoise?: Noise;

  constructor(figure: Figure, whole: Segment, singles: Segment[]) {
    this.#figure = figure;
    this.#whole = totalsOf(whole);
    this.#singles = singles;
    this.#noise = new Noise(figure, whole, singles);
    const { denominator } = figure;
    this.#mixNoise = denominator && new Noise(denominator, whole, singles);
  }

  /** The segments that are worth a closer look. */
  get parents(): Segment[] {
    const standing = (driver: Driver) => this.#standing(driver, 1);
    return this.#ranked(this.#singles, this.#whole)
      .sort((a, b) => standing(b) - standing(a) || 0)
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
    const standsOut = (driver: Driver) =>
      this.#standing(driver, tests[driver.segment.conditions.length] ?? 1) > 1 && Math.abs(driver.excess) >= least;
    const found: Driver[] = [];
    let rest = this.#whole;
    while (found.length < MAX_DRIVERS) {
      const open = candidates.filter((segment) => found.every((driver) => areDisjoint(driver.segment, segment)));
      const best = this.#ranked(open, rest).find(standsOut);
      if (!best) break;
      found.push(best);
      rest = without(rest, totalsOf(best.segment));
    }
    // A steady segment differs from a rest that still holds a later driver, so each is tried again without the others.
    const kept = found.filter(({ segment }, at) => {
      const own = totalsOf(segment);
      const again = this.#figure.contrast(own, [plus(rest[0], own[0]), plus(rest[1], own[1])]);
      return at === found.length - 1 || this.#standing({ ...again, segment }, 1) > 1;
    });
    const size = ({ segment }: Driver) => Math.abs(this.#figure.contributionOf(totalsOf(segment), this.#whole));
    return kept.sort((a, b) => size(b) - size(a));
  }

  /** The segment that differs most from the rest, where there is no way to tell whether that is chance. */
  get untested(): Segment | undefined {
    const [best] = this.#noise.isMeasured ? [] : this.#ranked(this.#singles, this.#whole);
    return best?.excess ? best.segment : undefined;
  }

  /** A score as a multiple of what chance may give, in this many tests. */
  #standing({ segment, score, effect }: Driver, tests: number): number {
    return score / ((effect === 'mix' && this.#mixNoise) || this.#noise).threshold(segment, tests) || 0;
  }

  /** Of two halves, each differs as much from the other. The one that itself moved more goes first. */
  #ranked(segments: Segment[], whole: Pair): Driver[] {
    const figure = this.#figure;
    const movementOf = (pair: Pair, { effect }: Contrast) => {
      if (effect === 'mix') return figure.shareOf(pair[1], whole[1]) - figure.shareOf(pair[0], whole[0]);
      const [before, after] = [figure.valueOf(pair[0]), figure.valueOf(pair[1])];
      return Math.abs(after - before) / (Math.abs(after) + Math.abs(before)) || 0;
    };
    const difference = (a: number, b: number) => (Math.abs(a - b) > 1e-6 * Math.abs(a) ? a - b : 0);
    const place = ({ segment: { conditions } }: Driver) => conditions.length;
    return segments
      .map((segment) => {
        const pair = totalsOf(segment);
        const contrast = figure.contrast(pair, whole);
        return { ...contrast, segment, movement: movementOf(pair, contrast) };
      })
      .sort((a, b) => difference(b.fit, a.fit) || difference(b.movement, a.movement) || place(a) - place(b));
  }

  /** Whether a pair changed unlike the rest of each of its two segments. Otherwise one of those says it more simply. */
  #isNarrowerCause(pair: Segment): boolean {
    return pair.conditions.every((condition) => {
      const parent = this.#singles.find(({ conditions: [only] }) => only && isSame(only, condition));
      return (
        parent && this.#standing({ ...this.#figure.contrast(totalsOf(pair), totalsOf(parent)), segment: pair }, 1) > 1
      );
    });
  }
}

function areDisjoint(a: Segment, b: Segment): boolean {
  return a.conditions.some((one) =>
    b.conditions.some((other) => other.dimension === one.dimension && !isSame(one, other)),
  );
}
