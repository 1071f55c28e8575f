import type { Unit } from '../sql/description.ts';
import { wordsOf } from './column-names.ts';

// Numbers as people write them, worked out on their digits so that none is lost to a double.

const PLAIN = /^(-?)(\d+)(?:\.(\d+))?$/;
// A double holds 15 digits faithfully, so only a longer number can carry noise or be a quotient that was cut off.
const FAITHFUL_DIGITS = 15;
const NOISE = /\.(\d*?)(?:0{4,}|9{4,})\d{1,4}$/;
const QUOTIENT_DECIMALS = 9;
const QUOTIENT_NAME = /^(avg|average|mean|median|ratio|rate|pct|percent|percentage|share|per|stddev|variance|column)$/;
// More decimals than this are not a price's or a measurement's scale, and other values are not padded to them.
const MAX_SCALE = 8;
const MAX_ROUNDED_DECIMALS = 6;
const MAX_EXPONENT = 30;
// A rounded number keeps at least this many digits.
const PLAIN_DIGITS = 4;
const UNIT_DIGITS = 2;
const SMALL = 0.001;
const PERCENT = new Intl.NumberFormat('en-US', { style: 'percent', maximumFractionDigits: 1 });
const THOUSANDS = new Intl.NumberFormat('en-US');

/** One column's numbers as people write them. Any that had to be rounded start with "≈". */
export function formatQuantities({ name, unit }: { name: string; unit?: Unit }, texts: string[]): string[] {
  // A cell does not say whether it was a float, so the column's spelling has to.
  const areFloats = texts.every(isDouble);
  const exact = texts.map(withoutExponent).map(withoutPadding);
  const values = areFloats ? exact.map(withoutNoise) : exact;
  const shown = unit ? inUnit(values, unit) : plainNumbers(name, values, areFloats);
  // What looks like noise may be the last digits of an exact decimal.
  return shown.map((text, row) => (values[row] === exact[row] || text.startsWith('≈') ? text : `≈${text}`));
}

/** A share to one decimal. It is never rounded to all or to nothing, unless it is that. */
export function percentOf(share: number, decimals = 1): string {
  const text = PERCENT.format(Number(share.toFixed(decimals + 2)));
  return text === '100%' && share < 1 ? 'nearly 100%' : text;
}

/** A number with its sign of currency or of percent. A minus and a "≈" stay in front. */
export function withSign(text: string, { kind, sign = '' }: Unit): string {
  if (kind === 'ratio') return `${text}%`;
  return text.replace(/^≈?[-+]?/, (start) => `${start}${sign}${/\p{L}$/u.test(sign) ? ' ' : ''}`);
}

/** The power of ten by which a stored number is multiplied to be shown in its unit. */
export function powerOf(unit: Unit | undefined): number {
  if (unit?.kind === 'ratio') return unit.isInHundredths ? 0 : 2;
  return unit?.isInHundredths ? -2 : 0;
}

function plainNumbers(name: string, values: string[], areFloats: boolean): string[] {
  const endless = values.filter(isEndless);
  const areQuotients = wordsOf(name).some((word) => QUOTIENT_NAME.test(word))
    ? endless.length > 0
    : areFloats && endless.some((value) => digitsOf(value) > FAITHFUL_DIGITS);
  const scale = values.map(decimalsOf).reduce((most, count) => (count > MAX_SCALE ? most : Math.max(most, count)), 0);
  return areQuotients ? rounded(values, PLAIN_DIGITS) : values.map((value) => grouped(value, scale));
}

/** Money has two decimals or none, and a percentage up to two, unless its values are too small for that. */
function inUnit(values: string[], unit: Unit): string[] {
  const moved = values.map((value) => {
    const [digits, exponent = 0] = value.split(/e/i);
    if (!Number.isFinite(Number(value))) return value;
    const text = `${digits}e${Number(exponent) + powerOf(unit)}`;
    return Math.abs(Number(exponent)) > MAX_EXPONENT ? text : withoutZeros(fixed(text, 100));
  });
  const scale = moved.reduce((most, value) => Math.max(most, decimalsOf(value)), 0);
  const decimals = unit.kind === 'money' && scale > 0 ? 2 : scale;
  const shown = scale > 2 ? rounded(moved, UNIT_DIGITS) : moved.map((value) => grouped(value, decimals));
  return shown.map((text) => (/\d/.test(text) ? withSign(text, unit) : text));
}

function withoutExponent(text: string): string {
  const exponent = Number(/^-?[\d.]+e([+-]?\d+)$/i.exec(text)?.[1]);
  return exponent >= -MAX_SCALE && exponent <= FAITHFUL_DIGITS ? withoutZeros(fixed(text, 100)) : text;
}

function withoutNoise(text: string): string {
  const kept = NOISE.exec(text)?.[1];
  // A subtraction leaves fewer digits: 100.01 - 100 is 0.0100000000000051.
  const isLong = digitsOf(text) > FAITHFUL_DIGITS || (digitsOf(text) >= 12 && decimalsOf(text) >= 14);
  return kept !== undefined && isLong ? withoutZeros(fixed(text, kept.length)) : text;
}

/** Drops a long run of closing zeros, since PostgreSQL gives an average as 2.5000000000000000. */
function withoutPadding(text: string): string {
  return decimalsOf(text) > MAX_SCALE ? withoutZeros(text) : text;
}

function isEndless(value: string): boolean {
  return digitsOf(value) >= FAITHFUL_DIGITS && (decimalsOf(value) >= QUOTIENT_DECIMALS || /e-/i.test(value));
}

function rounded(values: string[], digits: number): string[] {
  const isSmall = (value: string) => Number(value) !== 0 && Math.abs(Number(value)) < SMALL;
  const decimals = decimalsToKeep(values.filter((value) => PLAIN.test(value) && !isSmall(value)).map(Number), digits);
  return values.map((value) => {
    if (isSmall(value)) {
      const short = Number(Number(value).toPrecision(4));
      return short === Number(value) ? value : `≈${short}`;
    }
    if (!PLAIN.test(value)) return value;
    const isExact = decimalsOf(withoutZeros(value)) <= decimals;
    return `${isExact ? '' : '≈'}${grouped(fixed(value, decimals), decimals)}`;
  });
}

/** The decimals that show this many digits of each value, tell unequal values apart, and keep 99.999 from becoming 100. */
function decimalsToKeep(numbers: number[], digits: number): number {
  const distinct = [...new Set(numbers)];
  for (let decimals = 2; decimals < MAX_ROUNDED_DECIMALS; decimals++) {
    const shown = (number: number) => Number(number.toFixed(decimals));
    const isClear = (number: number) =>
      shown(number) === number ||
      (Math.abs(number) >= 10 ** (digits - 1 - decimals) && ![1, 100].includes(shown(number)));
    if (distinct.every(isClear) && new Set(distinct.map(shown)).size === distinct.length) return decimals;
  }
  return MAX_ROUNDED_DECIMALS;
}

function grouped(value: string, scale: number): string {
  const [, sign, whole, fraction = ''] = PLAIN.exec(value) ?? [];
  if (whole === undefined) return value;
  const decimals = fraction.padEnd(scale, '0');
  return `${/[1-9]/.test(value) ? sign : ''}${THOUSANDS.format(BigInt(whole))}${decimals && `.${decimals}`}`;
}

const formats: Intl.NumberFormat[] = [];

/** Given a string, Intl works on its decimal digits and never makes a double of it. */
function fixed(text: string, decimals: number): string {
  formats[decimals] ??= new Intl.NumberFormat('en-US', { useGrouping: false, maximumFractionDigits: decimals });
  return formats[decimals].format(text as `${number}`);
}

/** Whether this is how a double prints: in the fewest digits that give it back. */
function isDouble(text: string): boolean {
  return /[a-z]/i.test(text) || String(Number(text)) === text.replace(/\.0$/, '');
}

function withoutZeros(text: string): string {
  return text.includes('.') ? text.replace(/\.?0*$/, '') : text;
}

function decimalsOf(text: string): number {
  return PLAIN.exec(text)?.[3]?.length ?? 0;
}

function digitsOf(text: string): number {
  return text.replace(/e.*|\D/gi, '').replace(/^0+/, '').length;
}
