import { isValue } from './find-header.ts';
import { filled, type Row } from './grid.ts';

/** What a row's label says of it. */
export const SUSPICION = {
  none: 0,
  /** `Total Wine`, `All regions`, or no label on the last row. */
  maybeTotal: 1,
  /** `Total`, and only numbers after it. */
  total: 2,
  /** `Average Joe`, or `Max` on the last row. */
  maybeStatistic: 3,
  /** `Average`, and only numbers after it. */
  statistic: 4,
} as const;
export type Suspicion = (typeof SUSPICION)[keyof typeof SUSPICION];

const TOTALS =
  '(?:grand |sub[- ]?)?totals?|sum|summe|(?:ins)?gesamt(?:summe)?|zwischensumme|totale|totaal|totalt|summa|suma|razem|итого|всего|合[计計]|[总總]计|小[计計]|합계';
const WHOLES = 'all|overall|combined|everything|alle|tous|toutes|todos|todas|tutti';
const STATISTICS =
  String.raw`averages?|avg\.?|mean|median|minimum|maximum|std\.? ?dev\.?|` +
  'durchschnitt|mittelwert|moyenne|promedio|gemiddelde|среднее|平均|평균';

const alone = (words: string) => new RegExp(`^(?:${words}) ?:?$`, 'i');
const atEitherEnd = (words: string) => new RegExp(`^(?:${words})(?:[ :(]|$)|[ (](?:${words})[):]?$`, 'i');
const TOTAL = alone(TOTALS);
const STATISTIC = alone(STATISTICS);
const MAYBE_TOTAL = atEitherEnd(`${TOTALS}|${WHOLES}`);
const MAYBE_STATISTIC = atEitherEnd(STATISTICS);
const COUNT = alone('count');
/** These are also names. */
const LAST_STATISTIC = alone(String.raw`min\.?|max\.?`);

export function suspicionOf(row: Row, isLast: boolean): Suspicion {
  const cells = filled(row);
  const [first = '', ...rest] = cells;
  if (rest.length > 0 && (TOTAL.test(first) || STATISTIC.test(first)) && rest.every(isValue)) {
    return TOTAL.test(first) ? SUSPICION.total : SUSPICION.statistic;
  }
  if (isLast && COUNT.test(first) && rest.every(isValue)) return SUSPICION.statistic;
  if (MAYBE_STATISTIC.test(first) || (isLast && LAST_STATISTIC.test(first))) return SUSPICION.maybeStatistic;
  if (cells.some((cell) => MAYBE_TOTAL.test(cell))) return SUSPICION.maybeTotal;
  if (rest.some((cell) => MAYBE_STATISTIC.test(cell))) return SUSPICION.maybeStatistic;
  return isLast && !row.cells[0] && cells.every(isValue) ? SUSPICION.maybeTotal : SUSPICION.none;
}
