import { splitCamelCase } from '../core/text.ts';
import type { Cell, NumberKind, QueryResult } from '../sql/result.ts';

export interface Column {
  name: string;
  cells: Cell[];
  /** Only a quantity is formatted or plotted. */
  kind: NumberKind | 'other';
}

const COUNTED = /^(count|cnt|sum|total|distinct|qty|quantity)$/;
const COUNT_PREFIX = /^(n|nb|num|(number|no|nr) of) /;
const CODE =
  /^(id|[gu]uid|pk|fk|key|code|no|nr|nbr|num|number|ref|reference|serial|sku|isbn|ean|upc|gtin|ssn|vin|iban|imei|npi|fips|pin|port|version|account|acct|invoice|ticket|zip|plz|postal|(zip|post|postal|bar|pin|area)code|(tele|cell)?phone|mobile|tel|fax|msisdn|extension|rank|ranking|position|lat|latitude|lon|lng|longitude|\p{L}{3,}(number|key))$/u;
// An id can be joined to its noun, as in `customerid`, which is how PostgreSQL returns an unquoted CustomerId.
const JOINED_ID = /^(?!.*(paid|valid|void|liquid|solid|fluid|hybrid|covid|rapid|acid)$|(bid|aid|mid|grid)$).+id$/;
const MEASURE =
  /^(amount|amt|price|cost|revenue|profit|salary|income|spend|budget|balance|value|population|weight|height|length|distance|duration|size|volume|capacity|score|stock|paid|spent|sold|due|.{2,}[^su]s)$/;
const CALENDAR = /^(year|yr|fy|quarter|qtr|month|mon|week|wk|day|weekday|dow|hour|hr)$/;
const INSTANT = /^(at|on|date|time|timestamp|ts|epoch|created|updated)$/;
const YEAR = /^(year|yr|fy)$/;
const YEAR_SHAPE = /^(19\d\d|20\d\d|2100)(\.0+)?$/;
const COMPACT_DATE = /^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?$/;

export function columnsOf({ columns, rows, kinds }: QueryResult): Column[] {
  return columns.map((name, index) => {
    const cells = rows.map((row) => row[index] ?? null);
    return { name, cells, kind: kindOf(name, cells, kinds?.[index]) };
  });
}

/** `known` is what the query says. Without it, the kind is guessed from the name and the values. */
function kindOf(name: string, cells: Cell[], known?: NumberKind | null): Column['kind'] {
  const present = cells.filter((cell) => cell !== null);
  if (present.length === 0 || present.some((cell) => cell.type !== 'number')) return 'other';
  const all = (pattern: RegExp) => present.every((cell) => pattern.test(cell.text));
  if (present.some((cell) => /^0\d/.test(cell.text))) return 'code';
  if (known) return known;

  const words = wordsOf(name);
  const head = headWord(name);
  const isCount = COUNTED.test(words[0] ?? '') || COUNTED.test(head) || COUNT_PREFIX.test(words.join(' '));
  if (isCount || (/^(avg|average|mean)$/.test(words[0] ?? '') && !YEAR.test(head))) return 'quantity';
  if (CODE.test(head) || JOINED_ID.test(head) || (words[0] === 'id' && !MEASURE.test(head))) return 'code';
  if (CALENDAR.test(head) && all(/^\d{1,3}(\.0+)?$/)) return 'calendar';
  if (YEAR.test(head) && all(/^\d{1,4}(\.\d+)?$/)) return 'calendar';
  if (/^(week|wk|quarter|qtr|period|yearweek|y+(ww|q))$/.test(head) && all(/^(19|20)\d{3,4}$/)) return 'calendar';
  if (MEASURE.test(head)) return 'quantity';
  if (all(YEAR_SHAPE) || all(COMPACT_DATE)) return 'calendar';
  return hasWord(name, INSTANT) && all(/^\d{9,}(\.\d+)?$/) ? 'code' : 'quantity';
}

const LINKS = new Set('of per by with without in for from to at on since this last next prior previous'.split(' '));

/** `COUNT(DISTINCT userID)` gives count, distinct, user, id. */
export function wordsOf(name: string): string[] {
  const spaced = splitCamelCase(name).replaceAll('%', ' percent ');
  return spaced.toLowerCase().match(/\p{L}+/gu) ?? [];
}

/** The word that says what a column holds: "year" in `birth_year` and `year_of_birth`, but not in `sales_per_year`. */
export function headWord(name: string): string {
  const words = wordsOf(name);
  const link = words.findIndex((word, index) => index > 0 && index < words.length - 1 && LINKS.has(word));
  return (link === -1 ? words.at(-1) : words[link - 1]) ?? '';
}

export function hasWord(name: string, pattern: RegExp): boolean {
  return wordsOf(name).some((word) => pattern.test(word));
}

// No Slack table is longer than this, and formatting 100,000 numbers would hold the event loop for half a second.
const SHOWN_ROWS = 100;

export interface DisplayedResult extends QueryResult {
  align: ('left' | 'right')[];
}

/** The result with the quantities of its first rows written for people. Charts and CSV take the original. */
export function displayResult(result: QueryResult): DisplayedResult {
  const columns = columnsOf({ ...result, rows: result.rows.slice(0, SHOWN_ROWS) });
  const shown = columns.map(displayCells);
  return {
    ...result,
    rows: result.rows.map((row, index) => (index < SHOWN_ROWS ? shown.map((cells) => cells[index] ?? null) : row)),
    align: columns.map(({ kind }) => (kind === 'quantity' ? 'right' : 'left')),
  };
}

export function displayCells({ name, cells, kind }: Column): Cell[] {
  if (kind !== 'quantity') return cells;
  const numbers = cells.map((cell) => cell?.text ?? '0');
  const texts = formatQuantities(name, numbers);
  return cells.map((cell, row) => cell && { ...cell, text: texts[row] ?? cell.text });
}

const PLAIN = /^(-?)(\d+)(?:\.(\d+))?$/;
// A double holds 15 digits faithfully, so only a longer number can carry noise or be a quotient that was cut off.
const FAITHFUL_DIGITS = 15;
const NOISE = /\.(\d*?)(?:0{4,}|9{4,})\d{1,4}$/;
const QUOTIENT_DECIMALS = 9;
const QUOTIENT_NAME = /^(avg|average|mean|median|ratio|rate|pct|percent|percentage|share|per|stddev|variance|column)$/;
// More decimals than this are not a price's or a measurement's scale, and other values are not padded to them.
const MAX_SCALE = 8;
const MAX_ROUNDED_DECIMALS = 6;
const SMALL = 0.001;
const THOUSANDS = new Intl.NumberFormat('en-US');

/** One column's numbers as people write them. Any that had to be rounded start with "≈". */
function formatQuantities(name: string, texts: string[]): string[] {
  // A cell does not say whether it was a float, so the column's spelling has to.
  const areFloats = texts.every(isDouble);
  const exact = texts.map(withoutExponent).map(withoutPadding);
  const values = areFloats ? exact.map(withoutNoise) : exact;
  const endless = values.filter(isEndless);
  const areQuotients = hasWord(name, QUOTIENT_NAME)
    ? endless.length > 0
    : areFloats && endless.some((value) => digitsOf(value) > FAITHFUL_DIGITS);
  const scale = values.map(decimalsOf).reduce((most, count) => (count > MAX_SCALE ? most : Math.max(most, count)), 0);
  const shown = areQuotients ? rounded(values) : values.map((value) => grouped(value, scale));
  // What looks like noise may be the last digits of an exact decimal.
  return shown.map((text, row) => (values[row] === exact[row] || text.startsWith('≈') ? text : `≈${text}`));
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

function rounded(values: string[]): string[] {
  const isSmall = (value: string) => Number(value) !== 0 && Math.abs(Number(value)) < SMALL;
  const decimals = decimalsToKeep(values.filter((value) => PLAIN.test(value) && !isSmall(value)).map(Number));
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

/** The decimals that show four digits of each value, tell unequal values apart, and keep 99.999 from becoming 100. */
function decimalsToKeep(numbers: number[]): number {
  const distinct = [...new Set(numbers)];
  for (let decimals = 2; decimals < MAX_ROUNDED_DECIMALS; decimals++) {
    const shown = (number: number) => Number(number.toFixed(decimals));
    const isClear = (number: number) =>
      shown(number) === number || (Math.abs(number) >= 10 ** (3 - decimals) && ![1, 100].includes(shown(number)));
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
