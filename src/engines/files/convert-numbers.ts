import type { DuckDBConnection } from '@duckdb/node-api';
import { singleQuoted } from '../../sql/dialect.ts';
import { selectRows } from '../duckdb/session.ts';
import type { NumberColumn } from './classify-column.ts';
import type { FileFault } from './file-fault.ts';
import { STORED_MARK_SQL } from './grid.ts';
import { type DecimalMark, isCurrency } from './number-spelling.ts';
import { STAGED } from './staging.ts';
import { type Conversion, plainText, present } from './survey-column.ts';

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

/** Goes by the column's own cells, then by the file's other columns. Gives the fault where neither tells. */
function decimalMark(
  column: NumberColumn,
  all: NumberColumn[],
  separator: string | undefined,
): DecimalMark | FileFault {
  const written = column.spellings.filter(({ stored }) => !stored);
  const [own, second] = possibleMarks(column);
  if (!own) {
    const firstLines = ['.', ','].map((mark) => written.find(({ marks }) => marks.join() === mark)?.line ?? 0);
    return column.fault(
      Math.max(...firstLines),
      'the column mixes decimal points and decimal commas. Use one of them.',
    );
  }
  const doubtful = written.find(({ digits }) => /[.,]/.test(digits));
  if (!second || !doubtful) return own;
  const [usual, ...others] = new Set(all.map(possibleMarks).flatMap((marks) => (marks.length === 1 ? marks : [])));
  if (usual && others.length === 0) return usual;
  // With commas between cells, 1.234 has a decimal point. So has 1,234 in pounds or dollars, or beside a plain 950.
  const english = ({ digits, unit }: (typeof written)[number]) => !digits.includes(',') || /^[$£]$/.test(unit);
  if (separator === ',' && !usual && written.some(english)) return '.';
  return column.fault(
    doubtful.line,
    'a point or comma before three digits may mark thousands or decimals, and no other cell tells which. ' +
      'Save the numbers without thousands separators, and with more or fewer than three decimals.',
  );
}

/** People leave a currency sign off some cells, but 0.5 beside 50% may be either half or half a percent. */
function mixesUnits({ spellings }: NumberColumn): boolean {
  const units = new Set(spellings.map(({ unit, doubtful }) => (doubtful ? unit.replace(/s$/, '') : unit)));
  if ([...units].some(isCurrency)) units.delete('');
  return units.size > 1;
}

/** What the numbers stand for, which the model and the reader can no longer see in them. */
function describeUnit({ name, spellings }: NumberColumn): Omit<Conversion, 'sql'> {
  const unit = spellings.find((spelling) => spelling.unit)?.unit;
  if (!unit) {
    const mayBeDates = DATE_NAME.test(name) && spellings.every(({ sample }) => EXCEL_DAY.test(sample));
    return mayBeDates ? { comment: "Perhaps dates as Excel counts them: days since DATE '1899-12-30'." } : {};
  }
  // An unknown word is stored data, and a comment reaches the model at every sharing level.
  const shared = spellings.some(({ doubtful }) => doubtful) ? 'a word after them' : unit;
  const comment = unit === '%' ? 'In percent: 12.5 stands for 12.5%.' : `The file writes these numbers with ${shared}.`;
  // A lone currency changes no figure, and a warning on every sum of money would teach readers to skip warnings.
  const isKnown = isCurrency(unit) || name.split(/[\s_()[\]]+/).includes(unit);
  return { comment, caveat: isKnown ? undefined : `The numbers in "${name}" are in ${unit}.` };
}

/**
 * True for numbering such as 1.1, 1.9 and 1.10, where the last zero counts. Amounts such as 9.5 beside 9.50 or 1.05
 * show that it does not.
 */
async function isNumbering(connection: DuckDBConnection, { cell, spellings }: NumberColumn): Promise<boolean> {
  const has = (pattern: RegExp) => spellings.some(({ digits }) => pattern.test(digits));
  if (!has(/\.\d$/) || !has(/\.\d\d$/) || spellings.some(({ unit }) => unit)) return false;
  const [found] = await selectRows<{ numbering: boolean }>(
    connection,
    String.raw`WITH parts AS (
      SELECT DISTINCT split_part(v, '.', 1) AS whole, split_part(v, '.', 2) AS part, written
      FROM (SELECT ${plainText(cell)} AS v, NOT contains(${cell}, ${STORED_MARK_SQL}) AS written FROM ${STAGED}))
    SELECT NOT EXISTS (FROM parts WHERE regexp_matches(part, '^0\d')) AND EXISTS (
      FROM parts ten JOIN parts other USING (whole)
      WHERE ten.written AND regexp_full_match(ten.part, '[1-4]0')
        AND (other.part = ten.part[1] OR (ten.part = '10' AND other.part = '9'))) AS numbering`,
  );
  return found?.numbering === true;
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

/** SQL for the column's numbers as plain digits. Where the decimal mark is in doubt, any separator marks thousands. */
export function digitsSql(column: NumberColumn, all: NumberColumn[], separator: string | undefined): string {
  const found = decimalMark(column, all, separator);
  const mark =
    typeof found === 'string' ? found : column.spellings.some(({ digits }) => digits.includes(',')) ? '.' : ',';
  const isPlain = mark === '.' && column.spellings.every(({ stored, sample }) => stored || /^-?[\d.]+$/.test(sample));
  return isPlain ? `split_part(${present(column.cell)}, ${STORED_MARK_SQL}, 1)` : plainDigits(column.cell, mark);
}

/** Cells that numbers would not give back stay text. */
export async function convertNumbers(
  connection: DuckDBConnection,
  column: NumberColumn,
  all: NumberColumn[],
  separator: string | undefined,
): Promise<Conversion> {
  if (mixesUnits(column)) {
    return {
      sql: plainText(column.cell),
      comment: 'Text: numbers in several currencies or units. Group by the unit before adding or comparing them.',
      caveat: `"${column.name}" mixes currencies or units, so its numbers cannot be added or compared as they are.`,
    };
  }
  if (await isNumbering(connection, column)) {
    return { sql: plainText(column.cell), comment: 'Text, since a zero at the end counts, as in numbered clauses.' };
  }
  const mark = decimalMark(column, all, separator);
  if (typeof mark !== 'string') throw mark;
  return { sql: `(${digitsSql(column, all, separator)})::${numberType(column, mark)}`, ...describeUnit(column) };
}

/** SQL that takes `(1.234,50 €)` to `-1234.50`. */
function plainDigits(cell: string, mark: DecimalMark): string {
  const text = `translate(${present(cell)}, ${FULL_WIDTH})`;
  const sign = `CASE WHEN regexp_matches(${text}, '[(−–]|(^|[^eE])-') THEN '-' ELSE '' END`;
  const withoutAbbreviation = String.raw`regexp_replace(${text}, '^\D*\pL\.', '')`;
  const body = String.raw`regexp_extract(${withoutAbbreviation}, '[.,]?\d([\d.,''’\pZ]*\d)?([eE][-+]?\d+)?')`;
  const digits = String.raw`replace(regexp_replace(${body}, '[^-\deE${mark}]', '', 'g'), ',', '.')`;
  return `CASE WHEN contains(${cell}, ${STORED_MARK_SQL}) THEN split_part(${cell}, ${STORED_MARK_SQL}, 1) ELSE ${sign} || ${digits} END`;
}
