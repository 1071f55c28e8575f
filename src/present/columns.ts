import { splitCamelCase } from '../core/text.ts';
import type { Cell, QueryResult } from '../sql/result.ts';

/** Only a quantity is formatted or plotted. `calendar` is a year, an hour or the like, written as a number. */
export type ColumnKind = 'quantity' | 'code' | 'calendar' | 'other';

export interface Column {
  name: string;
  cells: Cell[];
  kind: ColumnKind;
}

const COUNTED = /^(count|cnt|sum|total|distinct|qty|quantity)$/;
const COUNT_PREFIX = /^(n|nb|num|(number|no|nr) of) /;
const CODE =
  /^(id|[gu]uid|pk|fk|key|code|no|nr|nbr|num|number|ref|reference|serial|sku|isbn|ean|upc|gtin|ssn|vin|iban|imei|npi|fips|pin|port|version|account|acct|invoice|ticket|zip|plz|postal|(zip|post|postal|bar|pin|area)code|(tele|cell)?phone|mobile|tel|fax|msisdn|extension|rank|ranking|position|lat|latitude|lon|lng|longitude|\p{L}{3,}(number|key))$/u;
// As in `customerid`, which is how PostgreSQL returns an unquoted CustomerId.
const JOINED_ID = /^(?!.*(paid|valid|void|liquid|solid|fluid|hybrid|covid|rapid|acid)$|(bid|aid|mid|grid)$).+id$/;
const MEASURE =
  /^(amount|amt|price|cost|revenue|profit|salary|income|spend|budget|balance|value|population|weight|height|length|distance|duration|size|volume|capacity|score|stock|paid|spent|sold|due|.{2,}[^su]s)$/;
const CALENDAR = /^(year|yr|fy|quarter|qtr|month|mon|week|wk|day|weekday|dow|hour|hr)$/;
const INSTANT = /^(at|on|date|time|timestamp|ts|epoch|created|updated)$/;
const YEAR = /^(year|yr|fy)$/;
const YEAR_SHAPE = /^(19\d\d|20\d\d|2100)(\.0+)?$/;
const COMPACT_DATE = /^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?$/;

export function columnsOf({ columns, rows }: QueryResult): Column[] {
  return columns.map((name, index) => {
    const cells = rows.map((row) => row[index] ?? null);
    return { name, cells, kind: kindOf(name, cells) };
  });
}

function kindOf(name: string, cells: Cell[]): ColumnKind {
  const present = cells.filter((cell) => cell !== null);
  if (present.length === 0 || present.some((cell) => cell.type !== 'number')) return 'other';
  const all = (pattern: RegExp) => present.every((cell) => pattern.test(cell.text));
  if (present.some((cell) => /^0\d/.test(cell.text))) return 'code';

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
