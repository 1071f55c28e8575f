import { FileFault } from './file-fault.ts';
import { findHeader, headerDoubts, isValue } from './find-header.ts';
import { type NextTable, nextTable, SAMPLE_ROWS } from './find-tables.ts';
import { extent, filled, type Grid, type Row, type RowReader } from './grid.ts';
import type { StagedTable, Staging } from './staging.ts';
import { SUMMARY_LABEL } from './total-evidence.ts';

const HEAD_ROWS = 100;
const MAX_FOOTER_ROWS = 30;
const NOTE =
  /^(#\s|\*|©|\(?\d+ rows?\b|(sources?|notes?|generated|exported|printed|created|confidential|copyright|end of)\b.)/i;
const RULE = /^[-=_+]{3,}$/;

/**
 * Stages the data rows of a grid's next table: not its titles, its repeated headers or the notes below it. The rows of
 * any table after it stay unread.
 */
export async function stageGrid(
  { separator, hidden, computed, caveat }: Grid,
  reader: RowReader,
  staging: Staging,
): Promise<StagedTable> {
  const place = separator ? 'line' : 'row';
  const ahead = await reader.peek(HEAD_ROWS + SAMPLE_ROWS);
  const end = ahead.findIndex(
    (row, at) =>
      at === HEAD_ROWS || (row.afterBlank && nextTable(ahead.slice(0, at), ahead.slice(at, at + SAMPLE_ROWS))),
  );
  const head = end < 0 ? ahead : ahead.slice(0, end);
  const found = findHeader(head, place);
  if (!found) throw new FileFault('It holds no table. Export it again, with a header and its rows.');
  const { index, header, names } = found;
  const notes = index > 0 ? [`The header is on ${place} ${header.line}, and what is above it was left out.`] : [];
  const caveats = [...(caveat ? [caveat] : []), ...headerDoubts(head, index, place)];
  const titles = new Set(head.slice(0, index).map((row) => row.cells.join()));
  await staging.widen(names.length);
  const isTable = filled(header).length > 1;
  let usualLength: number | undefined;

  /** A separator too many or too few moves cells into the wrong column. */
  function checkLength(row: Row): void {
    const { length } = row.cells;
    usualLength ??= length;
    const fits = length === header.cells.length || (length === usualLength && length >= extent(header));
    if (fits && extent(row) <= header.cells.length) return;
    throw new FileFault(
      `Line ${row.line} has ${length} ${length === 1 ? 'cell' : 'cells'}, and the header on line ${header.line} has ` +
        `${header.cells.length}. Give each row a cell for every column, and put quotes around cells that hold the separator.`,
    );
  }

  /** Rows at the end so far that may be notes. They are data if data follows. */
  let footer: Row[] = [];
  let previous = header;

  async function add(row: Row): Promise<void> {
    if (separator) checkLength(row);
    if (extent(row) > staging.width) await staging.widen(extent(row));
    staging.add(row);
  }

  function mayBeNote(row: Row): boolean {
    const [text = '', second] = filled(row);
    if (!isTable || second !== undefined || isValue(text) || footer.length >= MAX_FOOTER_ROWS) return false;
    const setApart = footer.length > 0 || row.afterBlank || SUMMARY_LABEL.test(filled(previous)[0] ?? '');
    return NOTE.test(text) || (setApart && /:| .* /.test(text));
  }

  async function take(row: Row): Promise<void> {
    const repeatsHeader = isTable && header.cells.every((cell, column) => cell === (row.cells[column] ?? ''));
    const isComment = isTable && separator && row.cells.length === 1 && row.cells[0]?.startsWith('# ');
    const repeatsTitle = isTable && row.afterBlank && titles.has(row.cells.join());
    if (repeatsHeader || repeatsTitle || isComment || row.cells.every((cell) => !cell || RULE.test(cell))) return;
    if (mayBeNote(row)) footer.push(row);
    else {
      for (const held of [...footer, row]) await add(held);
      footer = [];
    }
    previous = row;
  }

  reader.skip(index + 1);
  let next: NextTable | undefined;
  for (let [row] = await reader.peek(1); row; [row] = await reader.peek(1)) {
    if (row.afterBlank && row.line >= (ahead[end]?.line ?? Infinity))
      next = nextTable(head, await reader.peek(SAMPLE_ROWS));
    if (next) {
      const split = `Another table starts on ${place} ${row.line} of the file, and its rows are not in this one.`;
      notes.push(split);
      if (next === 'like') caveats.push(split);
      break;
    }
    await take(row);
    reader.skip(1);
  }
  if (footer[0]) notes.push(`Notes from ${place} ${footer[0].line} on were left out.`);
  const allNames = Array.from({ length: staging.width }, (_, column) => names[column] ?? '');
  return { names: allNames, place, separator, notes, caveats, hidden, computed };
}
