import { singleQuoted } from '../../sql/dialect.ts';
import type { Conversion } from './grid.ts';
import { STORED_MARK, type Typed } from './grid.ts';

type DecimalMark = '.' | ',';

export interface NumberSpelling {
  /** The digits with their separators. */
  digits: string;
  /** The decimal marks under which it is well formed: both for `1,234` and for `12`. */
  marks: DecimalMark[];
  /** What stands before and after the digits. */
  affixes: string;
  isNegative: boolean;
  isStored: boolean;
  exponent: string;
  /** A currency, `%` or a unit of measure; otherwise empty. */
  unit: string;
  /** The unit is a word that we do not know, so this may be text such as `3 apples` beside `2 pears`. */
  isDoubtful: boolean;
}

type NumberColumn = Typed<NumberSpelling>;

const CURRENCY = String.raw`[A-Z]{0,2}\p{Sc}|(?:${Intl.supportedValuesOf('currency').join('|')})(?!\d)|kr\.?|Rs\.?|zł|Kč|元|円`;
/** A `B` counts only after a currency sign, since `12B` is a seat or a room. */
const MEASURES = String.raw`%|‰|°[CF]?|[kKM]|bn|[km]?g|lbs?|oz|[kcm]?m|mi|ft|m?[lL]|m?s|sec|min|h|hrs?|hours?|days?|[kKMGT]B|kWh|pcs|(?<=\p{Sc}.*)B`;
const IS_CURRENCY = new RegExp(`^(?:${CURRENCY})$`, 'u');
const SIGN = '[-+−–(]';
/** Accounting formats write zero as a dash beside the currency. */
const NUMBER = new RegExp(
  String.raw`^(?<before>${SIGN}? *(?<currency>${CURRENCY})? *${SIGN}? *)(?<digits>[.,]?\d(?:[\d.,'’ ]*\d)?\.?|-)` +
    String.raw`(?<exponent>[eE][-+]?\d+)?(?<after>[-)]?(?: *(?<known>${CURRENCY}|${MEASURES})| (?<word>\p{Ll}[\p{L}/²³]{0,11}))?[-)]?)$`,
  'u',
);
const WELL_FORMED = {
  // Indian numbers have groups of two digits, as in 12,34,567.
  '.': /^(-|\d*|[1-9]\d{0,2}([,'’ ])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$/,
  ',': /^(-|\d*|[1-9]\d{0,2}([.'’ ])\d{3}(\2\d{3})*)(,\d+)?$/,
};
const MARKS: DecimalMark[] = ['.', ','];
/** Full-width digits and no-break spaces, which stand for plain ones. */
const WIDE = /[\uff01-\uff5e]|[^\S ]/g;

/** How a cell spells a number, or undefined if it does not. */
export function spellNumber(cell: string): NumberSpelling | undefined {
  const [written = '', formatUnit] = cell.split(STORED_MARK);
  const text = written.replace(WIDE, (character) => character.normalize('NFKC'));
  const parts = NUMBER.exec(text)?.groups ?? {};
  const { before = '', currency = '', digits, exponent = '', after = '', known, word } = parts;
  const signs = (before + after).replace(/[^-+−–()]/g, '');
  const unit = currency + (known ?? word ?? formatUnit ?? '');
  const marks = MARKS.filter((mark) => WELL_FORMED[mark].test(digits ?? ''));
  if (!digits || marks.length === 0 || !/^([-+−–]|\(\))?$/.test(signs)) return undefined;
  if (digits === '-' && (signs || !IS_CURRENCY.test(unit))) return undefined;
  const [isNegative, isStored, isDoubtful] = [/[^+]/.test(signs), formatUnit !== undefined, Boolean(word)];
  return { digits, marks, affixes: `${before}|${after}`, isNegative, isStored, exponent, unit, isDoubtful };
}

/** The decimal marks that fit every number that was written as text. */
const possibleMarks = ({ spellings }: NumberColumn) =>
  MARKS.filter((mark) => spellings.every(({ isStored, marks }) => isStored || marks.includes(mark)));

/**
 * Finds a column's decimal mark from its own cells, then from the file's other columns. Undefined where neither tells.
 */
export function decimalMark(column: NumberColumn, all: NumberColumn[], separator?: string): DecimalMark | undefined {
  const written = column.spellings.filter(({ isStored }) => !isStored);
  const [own, second] = possibleMarks(column);
  if (!second || !written.some(({ digits }) => /[.,]/.test(digits))) return own;
  const neighbours = all.map(possibleMarks);
  const [usual, other] = new Set(neighbours.filter((marks) => marks.length === 1).flat());
  if (usual) return other ? undefined : usual;
  // With commas between cells, 1.234 has a decimal point. So has 1,234 in pounds or dollars, or beside a plain 950.
  const suggestsPoint = written.some(({ digits, unit }) => !digits.includes(',') || /^[$£]$/.test(unit));
  return separator === ',' && suggestsPoint ? '.' : undefined;
}

/** A cell's approximate amount. Where the decimal mark is in doubt, any separator marks thousands. */
export function amountOf(cell: string, mark?: DecimalMark): number | null {
  const { digits, isStored, isNegative, exponent } = spellNumber(cell) ?? {};
  const [whole, fraction] = digits?.split(isStored ? '.' : (mark ?? '|')).map((part) => part.replace(/\D/g, '')) ?? [];
  return digits ? Number(`${isNegative ? '-' : ''}0${whole}.${fraction ?? 0}${exponent}`) : null;
}

/** SQL that takes `(1.234,50 €)` to `-1234.50`. It undoes only what the column has, since each step takes time. */
function digitsSql({ spellings, value }: NumberColumn, mark: DecimalMark): string {
  const written = spellings.filter(({ isStored }) => !isStored);
  const wide = written.flatMap(({ sample }) => sample.match(WIDE) ?? []);
  const words = written
    .flatMap(({ affixes }) => affixes.match(/[^-−–()| ]+| /g) ?? [])
    .sort((a, b) => b.length - a.length);
  const separators = written.flatMap(({ digits }) => digits.match(/[.,'’ ]/g) ?? []);
  const swaps = new Map([
    ...wide.map((character) => [character, character.normalize('NFKC')] as const),
    ...[...words, ...separators.filter((other) => other !== mark)].map((text) => [text, ''] as const),
    ...(mark === ',' ? [[',', '.'] as const] : []),
  ]);
  let sql = value;
  for (const [from, to] of swaps) sql = `replace(${sql}, ${singleQuoted(from)}, ${singleQuoted(to)})`;
  if (written.some(({ affixes }) => /[−–(]|\|.*-/.test(affixes)))
    sql = String.raw`regexp_replace(${sql}, '^\((.+)\)$|^[−–](.+)|(.+)-$', '-\1\2\3')`;
  if (written.some(({ digits }) => digits === '-')) sql = `regexp_replace(${sql}, '^-$', '0')`;
  if (written.length === spellings.length) return sql;
  return `CASE WHEN contains(${value}, chr(1)) THEN split_part(${value}, chr(1), 1) ELSE ${sql} END`;
}

/** Decides the conversion from some of the column's `cells`. It stays text if numbers would change its meaning. */
export function convertNumbers(column: NumberColumn, mark: DecimalMark | undefined, cells: string[]): Conversion {
  const { name, spellings } = column;
  const units = new Set(spellings.map(({ unit, isDoubtful }) => (isDoubtful ? unit.replace(/s$/, '') : unit)));
  // People leave a currency sign off some cells, but 0.5 beside 50% may be either half or half a percent.
  if ([...units].some((unit) => IS_CURRENCY.test(unit))) units.delete('');
  if (units.size > 1) {
    return {
      comment: 'Text: numbers in several currencies or units. Group by the unit before adding or comparing them.',
      caveat: `"${name}" mixes currencies or units, so its numbers cannot be added or compared as they are.`,
    };
  }
  if (isNumbering(cells)) return { comment: 'Text, since a zero at the end counts, as in numbered clauses.' };
  if (!mark) {
    const cause =
      possibleMarks(column).length > 0
        ? 'a point or comma before three digits may mark thousands or decimals, and no other cell tells which'
        : 'some have a decimal point and others a decimal comma';
    return {
      comment: `Text: numbers that cannot be read for certain, since ${cause}.`,
      caveat: `"${name}" holds numbers as text, since ${cause}. Save them without thousands separators, and with one decimal mark.`,
    };
  }
  const sql = `(${digitsSql(column, mark)})::${numberType(spellings, mark)}`;
  const unit = spellings.find((spelling) => spelling.unit)?.unit;
  if (!unit) {
    // These days are in the years 1982 to 2064.
    const areSerials = spellings.every(({ digits }) => /^[3-5]\d{4}(\.|$)/.test(digits));
    const hint = "Perhaps dates as Excel counts them: days since DATE '1899-12-30'.";
    return { sql, comment: areSerials && /date|datum|day|(ed|[ _]at|[ _]on)$/i.test(name) ? hint : undefined };
  }
  // An unknown word is stored data, and a comment reaches the model at every sharing level.
  const shared = spellings.some(({ isDoubtful }) => isDoubtful) ? 'a word after them' : unit;
  const comment = unit === '%' ? 'In percent: 12.5 stands for 12.5%.' : `The file writes these numbers with ${shared}.`;
  // A lone currency changes no figure, and a warning on every sum of money would teach readers to skip warnings.
  const isKnown = IS_CURRENCY.test(unit) || name.split(/[\s_()[\]]+/).includes(unit);
  return { sql, comment, caveat: isKnown ? undefined : `The numbers in "${name}" are in ${unit}.` };
}

/** True for 1.10 beside 1.1 or 1.9, where the last zero counts. Amounts such as 9.50 or 1.05 show that it does not. */
function isNumbering(cells: string[]): boolean {
  const all = new Set(cells.map((cell) => cell.replace(STORED_MARK, '')));
  const hasTwin = (cell: string) => all.has(cell.slice(0, -1)) || all.has(cell.replace(/\.10$|$/, '.9'));
  return !cells.some((cell) => /\.0\d/.test(cell)) && cells.some((cell) => /^\d+\.[1-4]0$/.test(cell) && hasTwin(cell));
}

function numberType(spellings: NumberSpelling[], mark: DecimalMark): string {
  const sizes = spellings.map(({ digits, isStored }) => {
    const [whole = '', fraction = ''] = digits.split(isStored ? '.' : mark);
    return { whole: whole.replace(/\D|^0+/g, '').length, scale: fraction.length };
  });
  const [whole, scale] = [Math.max(...sizes.map((size) => size.whole)), Math.max(...sizes.map((size) => size.scale))];
  if (spellings.some(({ exponent }) => exponent)) return 'DOUBLE';
  if (scale === 0) return whole <= 18 ? 'BIGINT' : whole <= 38 ? 'HUGEINT' : 'BIGNUM';
  // Over ten decimals come from binary fractions, and would overflow a DECIMAL once multiplied.
  const fitsDouble = sizes.every((size) => size.whole + size.scale <= (size.whole ? 17 : 21));
  if (whole + scale > 38 || (scale > 10 && fitsDouble)) return 'DOUBLE';
  // A DECIMAL of 18 digits is faster, so it is used where it leaves room for products.
  return `DECIMAL(${whole + scale <= 9 ? 18 : 38}, ${scale})`;
}
