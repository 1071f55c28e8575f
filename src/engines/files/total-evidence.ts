/** A row of a table, as the search for totals sees it. */
export interface Entry {
  line: number;
  /** A bit for each cell that is filled, and one for each cell that holds a digit. */
  layout: number;
  /** Its first few cells that are not amounts. */
  labels: string[];
  amounts: (number | null)[];
  /** Its formulas combine other rows, which says as much as the label of a total. */
  isComputed?: boolean;
  /** The entry that was read before it. */
  previous?: Entry;
  /** How many rows it stands for, if it holds the sums of the middle of a large file. */
  rows?: number;
}

/** Amounts are compared in ten-thousandths. */
const SCALE = 10_000;

/** Words never make a row a total. They only add weight to a sum, since 10, 20 and 30 may add up by chance. */
const WORDS =
  '(?:grand |sub[- ]?)?totals?|sum|summe|(?:ins)?gesamt(?:summe)?|zwischensumme|totale|totaal|totalt|summa|suma|razem|' +
  'gesamtergebnis|somme|soma|totali|totaux|i alt|samlet|yhteensä|kokku|kopā|iš viso|ogółem|łącznie|celkem|spolu|' +
  'összesen|ukupno|skupaj|(?:genel )?toplam|jumlah|tổng(?: cộng)?|σύνολο|разом|всього|общо|סה["״]כ|المجموع|الإجمالي|' +
  'รวม|कुल|総計|[总總]和|총계|소계|итог|' +
  'итого|всего|合[计計]|[总總]计|小[计計]|합계|all|overall|combined|everything|alle|tous|toutes|todos|todas|tutti|' +
  String.raw`averages?|avg\.?|mean|durchschnitt|mittelwert|moyenne|promedio|gemiddelde|среднее|平均|평균`;
export const SUMMARY_LABEL = new RegExp(`^(?:${WORDS}) ?:?$`, 'i');
const SUMMARY_PHRASE = new RegExp(`^(?:${WORDS})[ :(]|[ (](?:${WORDS})[):]?$`, 'i');
const STATISTIC_LABEL = /^(count|min(imum)?|max(imum)?|median)\.? ?:?$/i;

/** Shorter words in capitals are names, such as `USA`. */
const EMPHASIS = /^[\p{Lu} ]{5,}$|:$/u;

/** How much evidence each sign of a total gives, as a power of ten. */
const WEIGHT = { word: 3, phrase: 2, emptyCell: 1.5, setApart: 1, sameLabels: -1 };

/** The amounts of one column over some rows. */
class Tally {
  count = 0;
  nonZero = 0;
  sum = 0;
  min = Infinity;
  max = -Infinity;
  /** The greatest common divisor: 50, 100 and 150 add up by chance as easily as 1, 2 and 3 do. */
  step = 0;

  add(amount: number, rows: number): void {
    this.count += rows;
    if (amount !== 0) this.nonZero += rows;
    this.sum += amount;
    this.min = Math.min(this.min, amount / rows);
    this.max = Math.max(this.max, amount / rows);
    this.step = commonStep(this.step, amount);
  }

  /** A total of rounded amounts may be off by a few units of the last digit. */
  addsUpTo(amount: number): boolean {
    const error = Math.abs(amount - this.sum);
    if (amount === 0 || error > Math.abs(amount) / 100) return false;
    const lastDigit = Math.min(commonStep(this.step, amount), SCALE) / SCALE;
    return error <= Math.max(lastDigit * Math.sqrt(this.nonZero - 1), Math.abs(amount) * 1e-9);
  }

  averages(amount: number): boolean {
    const error = Math.abs(amount - this.sum / this.count);
    return this.min < this.max && error <= 0.5 && error <= commonStep(SCALE, amount) / SCALE / 2;
  }

  digitsOfSum(amount: number): number {
    return this.#digits(amount, amount, amount - this.sum);
  }

  /** Amounts crowd round their average, so a match is worth one digit less. */
  digitsOfAverage(amount: number): number {
    return this.#digits(this.max - this.min, amount, amount - this.sum / this.count) - 1;
  }

  /** How many digits of `size` are significant, given the steps of these amounts and the error of a match. */
  #digits(size: number, amount: number, error: number): number {
    return Math.log10(Math.abs(size) / Math.max(commonStep(this.step, amount) / SCALE, 4 * Math.abs(error)));
  }
}

function commonStep(step: number, amount: number): number {
  let [a, b] = [Math.round(Math.abs(amount) * SCALE), step];
  while (b > 0) [a, b] = [b, a % b];
  return a || step;
}

/** Why a row looks like the total of some rows. */
export interface Match {
  line: number;
  /** The odds against chance, as a power of ten: 3 stands for 1,000 to 1. */
  evidence: number;
  /** It has a label, an empty cell or a blank row before it that the rows of data lack. */
  standsOut: boolean;
  /** Its label is that of a summary. */
  isLabelled: boolean;
  /** It adds up amounts of both signs, and is no larger than they are. */
  isBalance: boolean;
  rows: number;
  /** This is equal for matches that repeat the same numbers, which prove nothing more than one of them does. */
  key: string;
}

/** Consecutive rows of data, which a total may sum up. */
export class Span {
  readonly #tallies: Tally[] = [];
  #rows = 0;
  #sharedLayout = ~0;
  #first?: Entry;
  #last?: Entry;

  add(entry: Entry): void {
    this.#rows += entry.rows ?? 1;
    this.#sharedLayout &= entry.layout;
    this.#first ??= entry;
    this.#last = entry;
    entry.amounts.forEach((amount, column) => {
      this.#tallies[column] ??= new Tally();
      if (amount !== null) this.#tallies[column].add(amount, entry.rows ?? 1);
    });
  }

  /** Undefined unless the entry holds a sum or an average of these rows. `nearEnd` says that few rows follow it. */
  match(entry: Entry, nearEnd: boolean): Match | undefined {
    const fits = (amount: number | null, column: number) => {
      const tally = this.#tallies[column];
      if (amount === null || !tally) return false;
      return tally.addsUpTo(amount) || tally.averages(amount) || (amount === 0 && tally.nonZero === 0);
    };
    if (!entry.amounts.some(fits)) return undefined;
    const looks = this.#looks(entry);
    const compared = this.#compare(entry);
    const sums = compared.filter(({ amount, tally }) => tally.addsUpTo(amount));
    const others = compared.filter((column) => !sums.includes(column));
    const means = others.filter(({ amount, tally }) => tally.averages(amount));
    const rest = others.filter((column) => !means.includes(column));
    const terms = Math.max(0, ...sums.map(({ tally }) => tally.nonZero));
    // Any row may happen to be near the average so far, or be zero after zeros.
    const isZero = compared.every(({ amount, tally }) => amount === 0 && tally.nonZero === 0);
    const hasMeans = means.length > 0 && (this.#rows > 2 || this.#label(entry) > 0);
    const isMean = hasMeans && rest.every(({ tally }) => tally.min === tally.max);
    if (terms === 0 && !(isMean && (nearEnd || this.#namesGroup(entry)))) {
      if (!isZero || looks < WEIGHT.phrase) return undefined;
    }
    // After a sale and its refund, a row that repeats the one before it is also the sum so far.
    const repeats = terms > 0 && sums.every(({ amount }) => this.#last?.amounts.includes(amount));
    if ((terms === 1 || repeats) && looks < WEIGHT.emptyCell) return undefined;

    // Columns that are multiples of each other give the same digits, and count once.
    const digits = new Set([
      ...sums.map(({ amount, tally }) => tally.digitsOfSum(amount).toFixed(2)),
      ...means.map(({ amount, tally }) => tally.digitsOfAverage(amount).toFixed(2)),
    ]);
    // Beside its sums a total may have rates, which lie among the other rows' values.
    const strays = rest.filter(({ amount, tally }) => amount < tally.min || amount > Math.max(tally.max, tally.sum));
    const rates = rest.filter(({ tally }) => tally.min < tally.max).length - strays.length;
    // A sum soon outgrows its terms, but one of both signs keeps coming back among them.
    const outgrows = sums.some(({ amount, tally }) => Math.abs(amount) > Math.max(tally.max, -tally.min));
    const size = outgrows ? Math.min(1, (terms - 1.25) * 0.44) : nearEnd ? 0 : -2 * Math.log10(terms || 1);
    const arithmetic = [...digits].reduce((sum, count) => sum + Number(count), size);
    const evidence = arithmetic + looks - 1.5 * strays.length - 0.5 * Math.min(3, Math.max(0, rates));
    return {
      line: entry.line,
      evidence,
      standsOut: looks > 0,
      isLabelled: this.#label(entry) > 0,
      isBalance: terms > 1 && !outgrows,
      rows: this.#rows,
      key: [...digits].join(),
    };
  }

  /** The total of a single row only repeats it, which is no evidence. */
  matchSingle({ line, amounts }: Entry): Match | undefined {
    if (this.#rows !== 1 || amounts.join() !== this.#last?.amounts.join()) return undefined;
    return { line, evidence: 0, standsOut: false, isLabelled: false, isBalance: false, rows: 1, key: 'single' };
  }

  /** True for a row that looks like a summary and does not add up. A table's last row needs less evidence. */
  resembles(entry: Entry, isLast: boolean): boolean {
    return this.#compare(entry).some(({ amount, tally: { count, sum, min, max } }) => {
      const isNear = amount > max && amount !== sum && Math.abs(amount - sum) < sum / 10;
      if (count < 2 || !isLast) return count > 1 && isNear && this.#label(entry) > 0;
      const statistic = entry.labels.find((label) => STATISTIC_LABEL.test(label));
      if (statistic) return [count, min, max].includes(amount) || /^median/i.test(statistic);
      // The rows may include parts of each other, or subtotals that were not found, which double their sum.
      const isLarge = amount > max && (amount >= (count > 2 ? 0.8 : 0.9) * sum || Math.abs(2 * amount - sum) < 1);
      const looks = this.#looks(entry);
      return looks >= WEIGHT.word ? isLarge : isNear && count > 2 && looks >= WEIGHT.emptyCell;
    });
  }

  /**
   * Pairs each amount with its column's tally. A column that only numbers the rows is left out, since 1 + 2 is 3 there.
   */
  #compare({ amounts, previous }: Entry): { amount: number; tally: Tally }[] {
    const all = this.#tallies.flatMap((tally, column) => {
      const amount = amounts[column] ?? null;
      if (amount === null || tally.count === 0) return [];
      const [one, two] = [previous, previous?.previous].map(
        (earlier) => amount - (earlier?.amounts[column] ?? Number.NaN),
      );
      return { amount, tally, isSerial: (one === 1 && two === 2) || (one === -1 && two === -2) };
    });
    return all.length === 1 ? all : all.filter(({ isSerial }) => !isSerial);
  }

  /** The evidence that comes from how the row looks beside these rows. */
  #looks(entry: Entry): number {
    const [first, last] = [this.#first?.line ?? 0, this.#last?.line ?? 0];
    const previous = entry.previous?.line ?? last;
    const setApart = this.#rows > 1 && Math.abs(last - first) < this.#rows && Math.abs(entry.line - previous) > 1;
    const isUnlike = (this.#sharedLayout & ~entry.layout) !== 0 || this.#isEmphasised(entry);
    const place = isUnlike ? WEIGHT.emptyCell : setApart ? WEIGHT.setApart : 0;
    return this.#label(entry) + place || (this.#newLabels(entry).length === 0 ? WEIGHT.sameLabels : 0);
  }

  /** Its label is in capitals or ends with a colon, unlike those of these rows. */
  #isEmphasised({ labels }: Entry): boolean {
    const isPlain = (label = '') => label !== label.toUpperCase() && !EMPHASIS.test(label);
    return labels.some(
      (label, column) => EMPHASIS.test(label) && [this.#first, this.#last].every((row) => isPlain(row?.labels[column])),
    );
  }

  /** The evidence that comes from the row's label. */
  #label(entry: Entry): number {
    const labels = this.#newLabels(entry);
    if (entry.isComputed || labels.some((label) => SUMMARY_LABEL.test(label))) return WEIGHT.word;
    return labels.some((label) => SUMMARY_PHRASE.test(label)) || this.#namesGroup(entry) ? WEIGHT.phrase : 0;
  }

  #newLabels({ labels }: Entry): string[] {
    return labels.filter((label) => !this.#last?.labels.includes(label));
  }

  /** Whether the row's label names the group above it, as `Nord Ergebnis` does after rows that all say `Nord`. */
  #namesGroup({ labels }: Entry): boolean {
    const shared = this.#first?.labels.filter((label, column) => label && label === this.#last?.labels[column]) ?? [];
    return shared.some((name) => labels.some((label) => label !== name && ` ${label} `.includes(` ${name} `)));
  }
}
