import { singleQuoted } from '../../sql/dialect.ts';
import type { NumberColumn } from './classify-column.ts';
import { STORED_MARK_SQL } from './grid.ts';
import { type DecimalMark, isCurrency } from './number-spelling.ts';
import { type Conversion, present } from './survey-column.ts';

const MAX_DIGITS = 38;
/** More decimals than this come from binary fractions, and would overflow a DECIMAL once multiplied. */
const MAX_SCALE = 10;
const DOUBLE_DIGITS = 17;
const DATE_NAME = /date|datum|day|(ed|[ _]at|[ _]on)$/i;
/** The years 1982 to 2064. */
const EXCEL_DAY = /^[3-5]\d{4}(\.|$)/;
const FULL_WIDTH = ['０１２３４５６７８９．，－（）', '0123456789.,-()'].map(singleQuoted);

/** The decimal marks that fit every number that was written as text. */
function possibleMarks({ spellings }: NumberColumn): DecimalMark[] {
  return (['.', ','] as const).filter((mark) => spellings.every(({ stored, marks }) => stored || marks.includes(mark)));
}

/** Goes by the column's own cells, then by the file's other columns. */
function decimalMark(column: NumberColumn, all: NumberColumn[], separator: string | undefined): DecimalMark {
  const written = column.spellings.filter(({ stored }) => !stored);
  const [own, second] = possibleMarks(column);
  if (!own) {
    const firstLines = ['.', ','].map((mark) => written.find(({ marks }) => marks.join() === mark)?.line ?? 0);
    throw column.fault(Math.max(...firstLines), 'the column mixes decimal points and decimal commas. Use one of them.');
  }
  const doubtful = written.find(({ digits }) => /[.,]/.test(digits));
  if (!second || !doubtful) return own;
  const [usual, ...others] = new Set(all.map(possibleMarks).flatMap((marks) => (marks.length === 1 ? marks : [])));
  if (usual && others.length === 0) return usual;
  // With commas between cells, 1.234 has a decimal point. So has 1,234 in pounds or dollars, or beside a plain 950.
  const english = ({ digits, unit }: (typeof written)[number]) => !digits.includes(',') || /^[$£]$/.test(unit);
  if (separator === ',' && !usual && written.some(english)) return '.';
  throw column.fault(
    doubtful.line,
    'a point or comma before three digits may mark thousands or decimals, and no other cell tells which. ' +
      'Save the numbers without thousands separators, and with more or fewer than three decimals.',
  );
}

function unitComment(column: NumberColumn): string | undefined {
  const { spellings } = column;
  const unit = spellings.find((spelling) => spelling.unit)?.unit ?? '';
  // People leave a currency sign off some cells, but 0.5 beside 50% may be either half or half a percent.
  const odd = spellings.find((other) =>
    other.unit ? other.unit !== unit && !other.doubtful : unit !== '' && !isCurrency(unit),
  );
  if (odd) {
    throw column.fault(odd.line, 'the column mixes units or currencies. Use one, or give them a column of their own.');
  }
  if (DATE_NAME.test(column.name) && spellings.every(({ sample }) => EXCEL_DAY.test(sample))) {
    return "Perhaps dates as Excel counts them: days since DATE '1899-12-30'.";
  }
  if (unit === '%') return 'In percent: 12.5 stands for 12.5%.';
  // An unknown word is stored data, and a comment reaches the model at every sharing level.
  if (spellings.some(({ doubtful }) => doubtful)) return 'The file writes these numbers with a word after them.';
  return unit ? `The file writes these numbers with ${unit}.` : undefined;
}

function numberType({ spellings }: NumberColumn, mark: DecimalMark): string {
  const sizes = spellings.map(({ digits, stored }) => {
    const [whole = '', fraction = ''] = digits.split(stored ? '.' : mark);
    return { whole: whole.replace(/\D|^0+/g, '').length, scale: fraction.length };
  });
  const whole = Math.max(...sizes.map((size) => size.whole));
  const scale = Math.max(...sizes.map((size) => size.scale));
  if (spellings.some(({ exponent }) => exponent)) return 'DOUBLE';
  if (scale === 0) return whole <= 18 ? 'BIGINT' : whole <= MAX_DIGITS ? 'HUGEINT' : 'BIGNUM';
  const fitsDouble = sizes.every((size) => size.whole + size.scale <= DOUBLE_DIGITS + (size.whole ? 0 : 4));
  if (whole + scale > MAX_DIGITS || (scale > MAX_SCALE && fitsDouble)) return 'DOUBLE';
  // The narrow kind is faster, and is used where it leaves room for products.
  return `DECIMAL(${whole + scale <= 9 ? 18 : MAX_DIGITS}, ${scale})`;
}

export function convertNumbers(
  column: NumberColumn,
  all: NumberColumn[],
  separator: string | undefined,
): Conversion & { digitsSql: string } {
  const mark = decimalMark(column, all, separator);
  const digitsSql = plainDigits(column.cell, mark);
  const isPlain = mark === '.' && column.spellings.every(({ stored, sample }) => stored || /^-?[\d.]+$/.test(sample));
  const text = isPlain ? `rtrim(${present(column.cell)}, ${STORED_MARK_SQL})` : digitsSql;
  return { sql: `(${text})::${numberType(column, mark)}`, comment: unitComment(column), digitsSql };
}

/** SQL that takes `(1.234,50 €)` to `-1234.50`. */
function plainDigits(cell: string, mark: DecimalMark): string {
  const text = `translate(${present(cell)}, ${FULL_WIDTH})`;
  const sign = `CASE WHEN regexp_matches(${text}, '[(−–]|(^|[^eE])-') THEN '-' ELSE '' END`;
  const withoutAbbreviation = String.raw`regexp_replace(${text}, '^\D*\pL\.', '')`;
  const body = String.raw`regexp_extract(${withoutAbbreviation}, '[.,]?\d([\d.,''’\pZ]*\d)?([eE][-+]?\d+)?')`;
  const digits = String.raw`replace(regexp_replace(${body}, '[^-\deE${mark}]', '', 'g'), ',', '.')`;
  return `CASE WHEN ends_with(${cell}, ${STORED_MARK_SQL}) THEN rtrim(${cell}, ${STORED_MARK_SQL}) ELSE ${sign} || ${digits} END`;
}
