import { type DateSpelling, spellDate } from './date-spelling.ts';
import { type NumberSpelling, spellNumber } from './number-spelling.ts';
import type { Shape, SurveyedColumn } from './survey-column.ts';

/** `oddLine` is where the first cell of another kind is, such as the label of a total. */
type TypedColumn<Kind, Spelling> = SurveyedColumn & { kind: Kind; spellings: (Shape & Spelling)[]; oddLine?: number };
export type NumberColumn = TypedColumn<'number', NumberSpelling>;
export type DateColumn = TypedColumn<'date', DateSpelling>;
export type ClassifiedColumn = NumberColumn | DateColumn | (SurveyedColumn & { kind: 'text' | 'boolean' | 'mixed' });

const CODE_NAME =
  /(^|[^a-z])(id|code|zip|zipcode|postcode|plz|phone|telephone|fax|sku|isbn|ean|upc|iban|version)[^a-z]*$/i;
/** These may also head amounts, so they count only where some cells are not numbers. */
const MAYBE_CODE_NAME = /(^|[^a-z])(postal|tel|mobile|ref|reference|no|nr|number|ip)[^a-z]*$/i;
/** A zero in front, or the plus of a phone number, which a number would lose. */
const CODE_DIGITS = /^0\d+(\.\d+)?$|^\+\d[\d ]{8,}$/;
/** Programs write an exponent with a sign or after decimals. Without either, `1E10` is more likely a code. */
const CODE_EXPONENT = /^\d+e\d+$/i;
/** Such as `C536379` or `A/5 21171`. */
const LETTERED_CODE = /^\p{Lu}[^\p{Ll}]*\d/u;

const total = (shapes: Shape[]) => shapes.reduce((sum, shape) => sum + shape.count, 0);

/** What a column holds, or most of it. Digits that a number would not give back stay text. */
export function classifyColumn(column: SurveyedColumn): ClassifiedColumn {
  const { shapes } = column;
  const text = { ...column, kind: 'text' } as const;
  if (shapes.length === 0) return text;
  if (shapes.every(({ sample }) => /^(true|false)$/i.test(sample))) return { ...column, kind: 'boolean' };

  const dates = spelled(shapes, spellDate);
  const measures = spelled(shapes, spellNumber);
  const oneUnit = new Set(measures.map(({ unit }) => unit.replace(/s$/, ''))).size === 1;
  const numbers = measures.filter(({ doubtful }) => oneUnit || !doubtful);
  const name = column.name.replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
  if (CODE_NAME.test(name) && !shapes.every(({ sample }) => /^-?\d+(\.0\W?)?$/.test(sample))) return text;
  if (dates.length === shapes.length) return { ...column, kind: 'date', spellings: dates };
  const allWhole = numbers.every(({ sample }) => /^\+?[\d ]+$/.test(sample));
  const isPlain = numbers.every(({ sample }) => /^\+?[\d .]+$/.test(sample));
  if (isPlain && numbers.some(({ sample }) => CODE_DIGITS.test(sample))) return text;
  const exponents = numbers.filter(({ exponent }) => exponent);
  if (exponents.length > 0 && exponents.every(({ sample }) => CODE_EXPONENT.test(sample))) return text;
  if (numbers.length === shapes.length) return { ...column, kind: 'number', spellings: numbers };
  if (MAYBE_CODE_NAME.test(name)) return text;

  const [kind, typed] = total(dates) >= total(numbers) ? ['date', dates] : ['number', numbers];
  const lines = new Set(typed.map(({ line }) => line));
  const others = shapes.filter(({ line }) => !lines.has(line));
  const lettered = others.filter(({ sample }) => LETTERED_CODE.test(sample));
  if (typed.length === 0 || (kind === 'number' && allWhole && total(lettered) * 2 > total(others))) return text;
  if (total(typed) < total(others) || (kind === 'date' && dates.some(({ isLoose }) => isLoose)))
    return { ...column, kind: 'mixed' };
  const oddLine = others[0]?.line;
  return kind === 'date'
    ? { ...column, kind, spellings: dates, oddLine }
    : { ...column, kind: 'number', spellings: numbers, oddLine };
}

function spelled<T>(shapes: Shape[], spell: (cell: string) => T | undefined): (Shape & T)[] {
  return shapes.flatMap((shape) => {
    const spelling = spell(shape.sample);
    return spelling ? [{ ...shape, ...spelling }] : [];
  });
}
