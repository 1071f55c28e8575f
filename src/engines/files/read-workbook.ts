import { readFile } from 'node:fs/promises';
import { type CellObject, read, SSF, utils, type WorkBook, type WorkSheet } from '@e965/xlsx';
import { DAY_MS } from '../../core/time.ts';
import { FileFault, type Grid, type Part, type Row, STORED_MARK, storedNumber } from './grid.ts';

/** Excel keeps 15 digits. Those after them are noise from binary fractions. */
const EXCEL_DIGITS = 15;
/** How a zip file starts, and the container of an `.xls`. */
const SIGNATURES = ['504b0304', 'd0cf11e0'];

/** The sheets that are not empty. Hidden ones come last, so that they take no name from the others. */
export async function readWorkbook(path: string): Promise<Part[]> {
  const workbook = parseWorkbook(await readFile(path));
  const { WBProps, Sheets, CalcPr } = (workbook.Workbook ?? {}) as WorkBook['Workbook'] & {
    CalcPr?: { fullCalcOnLoad?: string };
  };
  const sheets = workbook.SheetNames.flatMap((name, index) => {
    const sheet = workbook.Sheets[name];
    if (!sheet) throw new FileFault(`The sheet ${name} is damaged. Open the workbook in Excel, and save it again.`);
    const widest = cellsOf(sheet).reduce((most, row) => Math.max(most, row.filter(hasContent).length), 0);
    return widest > 0 ? { name, sheet, widest, isHidden: Boolean(Sheets?.[index]?.Hidden) } : [];
  });
  const shown = sheets.filter(({ isHidden }) => !isHidden);
  const tables = shown.length > 1 ? shown.filter(({ widest }) => widest > 1) : shown;
  // Programs that leave their formulas for Excel to work out store 0 as every result.
  const isUncalculated =
    /^(1|true)$/.test(String(CalcPr?.fullCalcOnLoad)) &&
    !sheets.some(({ sheet }) => cellsOf(sheet).some((row) => row.some((cell) => cell?.f && cell.v)));
  return [...new Set([...shown, ...sheets])].map(({ name, sheet, isHidden }) => ({
    name,
    isHidden,
    isMain: tables.length === 1 && tables[0]?.name === name,
    grid: readSheet(sheet, Boolean(WBProps?.date1904), isUncalculated),
  }));
}

function parseWorkbook(bytes: Buffer): WorkBook {
  const fault = new FileFault('It is not an Excel workbook, or is damaged or has a password. Save it again as .xlsx.');
  // The library would also take text or HTML, and guess at its values.
  if (!SIGNATURES.includes(bytes.toString('hex', 0, 4))) throw fault;
  try {
    // Without the styles, the library does not say which columns are hidden.
    return read(bytes, { dense: true, cellStyles: true, cellNF: true, cellText: false, sheetStubs: true });
  } catch {
    throw fault;
  }
}

/** A sheet's cells by row. Both the list of rows and each row may have holes. */
function cellsOf(sheet: WorkSheet): (CellObject | undefined)[][] {
  return sheet['!data'] ?? [];
}

function hasContent(cell: CellObject | undefined): boolean {
  return cell !== undefined && (cell.f !== undefined || (cell.t !== 'z' && cell.v !== ''));
}

/** True for `SUM(B2:B9)` or `B4-B7` in column B. A running balance takes just one cell of its own column. */
function combinesRows(formula: string, column: number): boolean {
  const terms = formula.replace(/SUM\(|AVERAGE\(|SUBTOTAL\(\d+,|\$/gi, '').match(/[^-+:,()\s]+/g) ?? [];
  return new Set(terms).size > 1 && terms.every((term) => term.replace(/\d+$/, '') === utils.encode_col(column));
}

function readSheet(sheet: WorkSheet, date1904: boolean, isUncalculated: boolean): Grid {
  const data = cellsOf(sheet);
  const [computed, doubts] = [new Set<number>(), new Map<number, string>()];
  for (const { s: start, e: end } of sheet['!merges'] ?? []) {
    const cell = data[start.r]?.[start.c];
    if (end.r > start.r && cell?.t === 'n' && !isDate(cell)) {
      const where = utils.encode_cell(start);
      doubts.set(start.c, `The number in ${where} is merged over several rows, and only the first of them has it.`);
    } else for (const row of data.slice(start.r + 1, end.r + 1)) if (row?.some(hasContent)) row[start.c] = cell;
  }
  const rows: Row[] = [];
  for (const [r, row] of data.entries()) {
    const cells = Array.from(row ?? [], (cell, c) => {
      if (cell?.f && combinesRows(cell.f, c)) computed.add(r + 1);
      const lacksResult = cell?.f !== undefined && (cell.t === 'z' || cell.v === undefined || isUncalculated);
      if (!lacksResult) return toText(cell, date1904);
      const fault = `The formula in ${utils.encode_cell({ r, c })} has no saved result, and was read as empty.`;
      doubts.set(c, `${fault} Open the workbook in Excel, and save it.`);
      return '';
    });
    if (cells.some(Boolean)) rows.push({ line: r + 1, cells, afterBlank: r > (rows.at(-1)?.line ?? 0) });
  }
  const hidden = sheet['!cols']?.flatMap((column, index) => (column?.hidden || column?.width === 0 ? index : []));
  return { rows, place: 'row', computed, hidden, doubts };
}

function toText(cell: CellObject | undefined, date1904: boolean): string {
  if (!cell || cell.t === 'z') return '';
  if (cell.t === 'e') return utils.format_cell(cell);
  if (typeof cell.v !== 'number') return String(cell.v ?? '').trim();
  const format = String(cell.z ?? '');
  if (isDate(cell)) return dateText(cell.v, format, date1904);
  // The leading zeros of postcodes and invoice numbers are only in the format.
  if (/^[^#.,;]*00[^#.,;]*$/.test(format) && Number.isInteger(cell.v)) return SSF.format(format, cell.v);
  const digits = String(Number.isInteger(cell.v) ? cell.v : Number(cell.v.toPrecision(EXCEL_DIGITS)));
  return storedNumber(digits, formatUnit(format));
}

/** The currency or the unit that a format writes beside a number, as in `[$€-407] 0.00` and `0.0 "kg"`. */
function formatUnit(format: string): string {
  // The first section is for positive numbers. `_x` and `*x` are padding, and other brackets hold colours or conditions.
  const [positive = ''] = format.replace(/[_*]./g, '').split(';');
  const parts = positive.matchAll(/"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|(\p{Sc})/gu);
  const written = [...parts].map((groups) => groups.slice(1).join('')).join('');
  // Commas at the end show the number in thousands or millions, and the stored one is not in that unit.
  const unit = /[0#],+(?![0#,])/.test(positive) ? written.replace(/\P{Sc}/gu, '') : written;
  return unit.replace(/[^\p{L}\p{Sc}%°²³/]/gu, '');
}

function isDate({ z }: CellObject): boolean {
  return typeof z === 'string' && SSF.is_date(z);
}

function dateText(serial: number, format: string, date1904: boolean): string {
  const codes = format.replace(/"[^"]*"|\\.|\[[^\]hms][^\]]*\]/gi, '');
  const isClock = /[hs]/i.test(codes) && !/[dy]/i.test(codes);
  // A time of day has its hour. Brackets mean elapsed time, and so does a sum of hours that ran past midnight.
  const isDuration = isClock && (codes.includes('[') || !/h/i.test(codes) || (serial >= 1 && serial < 366));
  if (isDuration || (isClock && serial < 1)) {
    const time = SSF.format('[hh]:mm:ss.000', Math.round(Math.abs(serial) * DAY_MS) / DAY_MS).replace(/\.000$/, '');
    return (serial < 0 ? '-' : '') + time + (isDuration ? STORED_MARK : '');
  }
  // Excel counts a 29 February 1900, its day 60.
  const dayZero = date1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, serial < 60 ? 31 : 30);
  const text = new Date(dayZero + Math.round(serial * DAY_MS)).toJSON();
  return text?.replace(/(T00:00:00)?\.000Z$|Z$/, '') ?? '#NUM!';
}
