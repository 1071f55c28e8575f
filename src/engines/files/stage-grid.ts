import { FileFault } from './file-fault.ts';
import { findHeader, isValue } from './find-header.ts';
import { extent, filled, type Grid, type Row } from './grid.ts';
import type { StagedTable, Staging } from './staging.ts';
import { SUSPICION, suspicionOf } from './suspicion.ts';

const HEAD_ROWS = 100;
const MAX_FOOTER_ROWS = 30;
const NOTE =
  /^(#\s|\*|©|\(?\d+ rows?\b|(sources?|notes?|generated|exported|printed|created|confidential|copyright|end of)\b.)/i;
const RULE = /^[-=_+]{3,}$/;

/** Stages the data rows of a grid: not its titles, its repeated headers or the notes below it. */
export async function stageGrid({ rows, separator }: Grid, staging: Staging): Promise<StagedTable> {
  const place = separator ? 'line' : 'row';
  const stream = (async function* () {
    yield* rows;
  })();
  const head: Row[] = [];
  for (let next = await stream.next(); !next.done; next = await stream.next()) {
    if (head.push(next.value) === HEAD_ROWS) break;
  }
  const found = findHeader(head, place);
  if (!found) throw new FileFault('It holds no table. Export it again, with a header and its rows.');
  const { index, header, names } = found;
  const notes = index > 0 ? [`The header is on ${place} ${header.line}, and what is above it was left out.`] : [];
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
  /** Kept back, because the last row may be a total without a label. */
  let last: Row | undefined;

  async function add(row: Row): Promise<void> {
    if (separator) checkLength(row);
    if (extent(row) > staging.width) await staging.widen(extent(row));
    if (last) staging.add(last, suspicionOf(last, false));
    last = row;
  }

  function mayBeNote(row: Row): boolean {
    const [text = '', second] = filled(row);
    if (!isTable || second !== undefined || isValue(text) || footer.length >= MAX_FOOTER_ROWS) return false;
    const setApart =
      footer.length > 0 || row.line > previous.line + 1 || suspicionOf(previous, false) === SUSPICION.total;
    return NOTE.test(text) || (setApart && /:| .* /.test(text));
  }

  async function take(row: Row): Promise<void> {
    const repeatsHeader = isTable && header.cells.every((cell, column) => cell === (row.cells[column] ?? ''));
    const isComment = isTable && separator && row.cells.length === 1 && row.cells[0]?.startsWith('# ');
    if (repeatsHeader || isComment || row.cells.every((cell) => !cell || RULE.test(cell))) return;
    if (mayBeNote(row)) footer.push(row);
    else {
      for (const held of [...footer, row]) await add(held);
      footer = [];
    }
    previous = row;
  }

  for (const row of head.slice(index + 1)) await take(row);
  for await (const row of stream) await take(row);
  if (last) staging.add(last, suspicionOf(last, true));
  if (footer[0]) notes.push(`Notes from ${place} ${footer[0].line} on were left out.`);
  return { names: Array.from({ length: staging.width }, (_, i) => names[i] ?? ''), place, separator, notes };
}
