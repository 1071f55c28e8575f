import type { Answered } from '../store/outcome.ts';
import type { Alert, Threshold } from '../store/requests.ts';
import { hasWord } from './column-names.ts';
import { columnsOf } from './format.ts';
import { powerOf, withSign } from './numbers.ts';

// An alert watches one figure, in the unit in which people are shown it.

const NAMED_AS_PERCENT = /^(pct|percent|percentage)$/;
const NOT_ONE_FIGURE =
  'An alert watches one figure, and this answer is not one. Ask for one, as in "tell me if signups yesterday fall under 50".';

/** The alert that would watch an answer's figure, or a sentence that says why none can. */
export function alertOn(answer: Answered, asked: Threshold): Alert | string {
  const figure = watchedFigure(answer);
  if (!figure) return NOT_ONE_FIGURE;
  const { unit, name } = figure;
  if (asked.isPercent && unit?.kind !== 'ratio' && !hasWord(name, NAMED_AS_PERCENT)) {
    return 'This figure is not a percentage, so I cannot hold it against one. Give the threshold as a plain number.';
  }
  // A rate that is shown as 25% may be asked about as 0.2 or as 20.
  const isFraction = unit?.kind === 'ratio' && !asked.isPercent && Math.abs(asked.value) <= 1;
  const threshold = isFraction ? { ...asked, value: scaled(asked.value, 2) } : asked;
  // If the figure is blank and stays so, the first run says that.
  return { threshold, unit, state: stateOf(figure.value, threshold) === 'past' ? 'past' : 'within' };
}

/** An alert with its figure's state in a later answer, or a sentence that says why that cannot be told. */
export function checkAlert(alert: Alert, answer: Answered): Alert | string {
  const figure = watchedFigure(answer);
  // A threshold of 20% means nothing beside a figure that may now be a fraction or a percentage.
  if (!figure || (figure.value !== undefined && alert.unit && figure.unit?.kind !== alert.unit.kind)) {
    return 'Its query no longer gives the one figure that the alert was set on. Set the alert again.';
  }
  return { ...alert, state: stateOf(figure.value, alert.threshold) };
}

/** As in "below $1,000" or "at or above 20%". */
export function thresholdWords({ threshold: { direction, value, isInclusive, isPercent }, unit }: Alert): string {
  const number = value.toLocaleString('en-US', { maximumFractionDigits: 10 });
  const shown = unit ? withSign(number, unit) : `${number}${isPercent ? '%' : ''}`;
  return `${isInclusive ? 'at or ' : ''}${direction} ${shown}`;
}

/** Undefined unless the result has room for exactly one figure. Its value is undefined if there is none just now. */
function watchedFigure({ result, parts, change, isExpired }: Answered) {
  if (parts || change || isExpired || result.truncated || result.rows.length > 1) return undefined;
  const columns = columnsOf(result);
  const quantities = columns.filter(({ kind }) => kind === 'quantity');
  const blanks = columns.filter(({ cells: [cell] }) => !cell);
  // A blank does not say that it stands for a number.
  const [column, another] = quantities.length > 0 ? quantities : blanks.slice(-1);
  if (!column || another) return undefined;
  const [cell] = column.cells;
  const value = cell ? scaled(Number(cell.text), powerOf(column.unit)) : Number.NaN;
  return { name: column.name, unit: column.unit, value: Number.isNaN(value) ? undefined : value };
}

function stateOf(figure: number | undefined, { direction, value, isInclusive }: Threshold): Alert['state'] {
  if (figure === undefined) return 'blank';
  const isPast = figure === value ? isInclusive : figure < value === (direction === 'below');
  return isPast ? 'past' : 'within';
}

/** In floating point, 0.07 times 100 is a little more than 7. */
function scaled(value: number, power: number): number {
  return Number((value * 10 ** power).toPrecision(15));
}
