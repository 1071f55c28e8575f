import { singleQuoted, wordSet } from '../../sql/dialect.ts';
import { type DateSpelling, spellDate } from './dates.ts';
import type { Conversion, Row, Shape, Surveyed, Typed } from './grid.ts';
import { type NumberSpelling, spellNumber } from './numbers.ts';

export type Classified =
  | (Typed<NumberSpelling> & { kind: 'number' })
  | (Typed<DateSpelling> & { kind: 'date' })
  | (Surveyed & { kind: 'text' | 'boolean' | 'empty' });

/** A column with the SQL that gives its final values. */
export type Planned = Classified & Conversion & { sql: string; isConverted: boolean };

/**
 * Marks of a missing value, in lower case. They are NULL among numbers and dates, and stay in text: NA may be Namibia.
 */
const MISSING_MARKS = wordSet(String.raw`n/a n.a. n.a na #n/a nan nat null \n none nil - -- – — . .. ?`);
const CODE_NAME =
  /(^|[^a-z])(id|code|zip|zipcode|postcode|plz|phone|telephone|fax|sku|isbn|ean|upc|iban|version)[^a-z]*$/i;
/** A column with this many shapes is text, since numbers and dates come in far fewer. */
export const MAX_SHAPES = 3000;

export const isMissing = (cell: string) => !cell || MISSING_MARKS.has(cell.toLowerCase());
export const isValue = (cell: string) => isMissing(cell) || kindOf(cell) !== undefined;

export function kindOf(cell = ''): 'date' | 'number' | undefined {
  if (cell.length > 80 || !/[\p{Nd}-]/u.test(cell)) return undefined;
  return spellNumber(cell)?.isDoubtful === false ? 'number' : spellDate(cell) && 'date';
}

/** SQL for a cell without its padding. Most have none, and looking is much faster than trimming. */
export const trimmed = (cell: string) =>
  `CASE WHEN ${cell} < '!' OR suffix(${cell}, ' ') OR suffix(${cell}, chr(160)) THEN nullif(trim(${cell}, e' \\t\\r\\n' || chr(160)), '') ELSE ${cell} END`;

/** Writes every digit as 9, so `12.50` gives `99.99`. A zero in front is kept, since a number would lose it. */
export const shapeOf = (cell: string) => cell.replace(/(?<!^)0|[1-9]/g, '9');

export function surveyRows(rows: Row[], index: number): Shape[] {
  const shapes = new Map<string, Shape>();
  for (const { cells, line } of rows) {
    const sample = cells[index];
    if (!sample) continue;
    const key = sample.length < 80 && shapes.size < MAX_SHAPES ? shapeOf(sample) : '';
    const shape = shapes.get(key) ?? { sample: key || /^[[{]/.test(sample) ? sample : 'text', count: 0, line };
    shapes.set(key, shape);
    shape.count += 1;
  }
  return [...shapes.values()];
}

/**
 * Decides what a column holds, from its shapes and any further `cells` of the bulk. It counts as numbers or dates if a
 * third of its cells are. Digits that a number would change, as in a postcode, are text.
 */
export function classify(name: string, index: number, surveyed: Shape[], cells: string[] = []): Classified {
  const more = (cells.length < MAX_SHAPES ? cells : ['text']).map((cell) => ({ sample: cell.trim(), count: 1 }));
  const all: Shape[] = [...surveyed, ...more];
  const marks = [...new Set(all.map(({ sample }) => sample).filter(isMissing))].sort().map(singleQuoted);
  const cell = cells.some((other) => other !== other.trim()) ? trimmed(`c${index}`) : `c${index}`;
  const shapes = all.filter(({ sample }) => !isMissing(sample));
  const value = marks.length > 0 ? `CASE WHEN ${cell} NOT IN (${marks}) THEN ${cell} END` : cell;
  const column = { name, index, shapes, value, isBlank: all.length === 0 };
  const text = { ...column, kind: 'text' } as const;
  if (shapes.length === 0) return { ...column, kind: 'empty' };
  if (every(shapes, /^(true|false)$/i)) return { ...column, kind: 'boolean' };

  const spelled = <T>(spell: (cell: string) => T | undefined) =>
    shapes.flatMap((shape) => {
      const spelling = spell(shape.sample);
      return spelling ? [{ ...shape, ...spelling }] : [];
    });
  const [dates, measures] = [spelled(spellDate), spelled(spellNumber)];
  const hasOneUnit = new Set(measures.map(({ unit }) => unit.replace(/s$/, ''))).size === 1;
  const numbers = measures.filter(({ isDoubtful }) => hasOneUnit || !isDoubtful);
  const count = (some: Shape[]) => some.reduce((sum, shape) => sum + shape.count, 0);
  const typed = count(dates) >= count(numbers) ? dates : numbers;
  const namesCodes = CODE_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, ' '));
  if (count(typed) * 3 < count(shapes) || (namesCodes && !shapes.every(isWhole))) return text;
  const samples = new Set(typed.map(({ sample }) => sample));
  const odd = shapes.find(({ sample }) => !samples.has(sample));
  if (typed === dates) return { ...column, kind: 'date', spellings: dates, odd };
  return areCodes(numbers) ? text : { ...column, kind: 'number', spellings: numbers, odd };
}

const every = (shapes: Shape[], pattern: RegExp) => shapes.every(({ sample }) => pattern.test(sample));

/**
 * Whether a sample is a whole number. Data frames write the id 7 as `7.0`, and in the bulk that last digit is made up.
 */
const isWhole = ({ sample, line }: Shape) => (line ? /^-?\d+(\.0\W?)?$/ : /^-?\d+(\.\d\W?)?$/).test(sample);

/** A zero in front or the plus of a phone number makes a code. So does `1E10`, since programs write `1E+10` or `1.0E10`. */
function areCodes(numbers: (Shape & NumberSpelling)[]): boolean {
  const hasPrefix = numbers.some(({ sample }) => /^0\d+(\.\d+)?$|^\+\d[\d ]{8,}$/.test(sample));
  const exponents = numbers.filter(({ exponent }) => exponent);
  return (hasPrefix && every(numbers, /^\+?[\d .]+$/)) || (exponents.length > 0 && every(exponents, /^\d+e\d+$/i));
}
