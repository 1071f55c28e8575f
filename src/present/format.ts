import { isoDate } from '../core/calendar.ts';
import type { Meaning, Periods } from '../sql/description.ts';
import type { Cell, NumberKind, QueryResult } from '../sql/result.ts';
import { hasWord, headWord, wordsOf } from './column-names.ts';
import { formatQuantities } from './numbers.ts';
import { rowPeriod, timeTexts } from './periods.ts';

export interface Column extends Meaning {
  name: string;
  cells: Cell[];
  /** Only a quantity is formatted or plotted. */
  kind: NumberKind | 'other';
  /** It has the years of a column of months or quarters, whose cells now hold them too. */
  isImplied?: boolean;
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
const TOTAL = /^((grand |sub)?totals?|all|overall)$/i;
const COMPACT_DATE = /^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?$/;

export function columnsOf({ columns, rows, kinds, description }: QueryResult): Column[] {
  return columns.map((name, index) => {
    const meaning = description?.columns[index] ?? { label: name };
    const { unit, yearColumn } = meaning.periods ?? {};
    const cells = rows.map((row) =>
      yearColumn === undefined ? (row[index] ?? null) : firstDay(row[yearColumn], row[index], unit),
    );
    const isImplied = description?.columns.some(({ periods }) => periods?.yearColumn === index);
    const known = meaning.unit ? 'quantity' : meaning.periods ? 'calendar' : kinds?.[index];
    return { ...meaning, name, cells, isImplied, kind: kindOf(name, cells, known) };
  });
}

function firstDay(year: Cell | undefined, number: Cell | undefined, unit: Periods['unit'] | undefined): Cell {
  if (!year || !number) return null;
  const month = (Number(number.text) - 1) * (unit === 'quarter' ? 3 : 1);
  return { type: 'date', text: isoDate(Date.UTC(Number(year.text.slice(0, 4)), month)) };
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

export function isTotalLabel(text: string): boolean {
  return TOTAL.test(text.trim());
}

/** A column's values as people write them. Charts and files take the original values. */
export function displayCells(column: Column): Cell[] {
  const { cells } = column;
  const texts = textsOf(column);
  return texts ? cells.map((cell, row) => cell && { ...cell, text: texts[row] ?? cell.text }) : cells;
}

function textsOf(column: Column): (string | undefined)[] | undefined {
  const { cells, kind, periods } = column;
  if (kind === 'quantity') {
    return formatQuantities(
      column,
      cells.map((cell) => cell?.text ?? '0'),
    );
  }
  if (!periods || column.isImplied) return timeTexts(cells);
  return cells.map((cell) => {
    const period = rowPeriod(periods, cell);
    return period?.mark ? `${period.short} (${period.mark})` : period?.short;
  });
}
