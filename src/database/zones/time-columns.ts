import type { Engine, EngineQuery } from '../../engines/engine.ts';
import { type Column, qualifiedName, type Table } from '../../sql/schema.ts';
import type { VisibleSchema } from '../hiding/visible-schema.ts';
import { UTC, type Zones } from '../time-zone.ts';
import { traceViewColumn } from './view-columns.ts';

/** A column that holds moments in time. */
export interface TimeColumn {
  /** The zone whose clock the engine gives them on, or null if their type carries its zone along. */
  zone: string | null;
  /** False for text with offsets or in mixed forms, which does not sort in order of time. */
  isSortable: boolean;
}

type Content = 'times' | 'unsortable times' | 'no times';

const FIRST_ROWS = 200;
/** How far to look on, in a column whose first rows are empty or all at midnight. */
const MOST_ROWS = 1_000_000;
/** How much of a text or a JSON value is searched for times. */
const LONGEST_TEXT = 4000;
/** How long a finding holds for an engine that cannot tell when its data changes. */
const KEPT_MS = 60_000;
const DATE = /^\d{4}-\d\d-\d\d/;
/** A timestamp that is not at midnight, or that has a zone. */
const TIME = /^\d{4}-\d\d-\d\d[ T](?=\d\d:\d\d)[0:.]*[^0:.]/;
const OFFSET = /[-+](?!00:?00)\d\d(:?\d\d)?$/;

/** What has been read of a column, and when. */
interface Finding {
  version: string | null;
  at: number;
  content?: Content;
  firstValues?: string[];
}

const findings = new WeakMap<Engine, Map<string, Finding>>();

/**
 * Tells which columns hold moments in time, for one query. The type alone cannot: timestamps that are all at midnight
 * are dates, which must not move, and SQLite keeps times in any column. The values that are read go nowhere else.
 */
export class TimeColumns {
  readonly #engine: Engine;
  readonly #visible: VisibleSchema;
  readonly #zones: Zones;
  readonly #query: Omit<EngineQuery, 'sql'>;

  /** `query` gives the time limit and the signal for the reading. */
  constructor(engine: Engine, visible: VisibleSchema, zones: Zones, query: Omit<EngineQuery, 'sql'>) {
    this.#engine = engine;
    this.#visible = visible;
    this.#zones = zones;
    this.#query = query;
  }

  /** Those of a table's columns that hold moments. */
  async among(table: Table, columns: Column[]): Promise<Map<Column, TimeColumn>> {
    const { time } = this.#visible.schema.dialect;
    const contents = await this.#contents(
      table,
      columns.filter(({ type }) => time.columnKind(type) === 'plain'),
    );
    const found = new Map<Column, TimeColumn>();
    for (const column of columns) {
      const [kind, content] = [time.columnKind(column.type), contents.get(column)];
      if (!kind || content === 'no times') continue;
      const plainZone = () => this.#trace(table, column)?.zone ?? this.#zones.storedIn;
      const zone = kind === 'zoned' ? null : kind === 'utc' ? UTC : plainZone();
      found.set(column, { zone, isSortable: content !== 'unsortable times' });
    }
    return found;
  }

  /** The zone in which a view has already cut this column's times into days or the like, if it is not the reporting zone. */
  async cutElsewhere(view: Table, column: Column): Promise<string | undefined> {
    for (const source of this.#trace(view, column)?.cutFrom ?? []) {
      const zone =
        source === 'clock' ? UTC : (await this.among(source.table, [source.column])).get(source.column)?.zone;
      if (zone && zone !== this.#zones.timeZone) return zone;
    }
    return undefined;
  }

  /** The start of a column's first values, as text. */
  async firstValues(table: Table, column: Column): Promise<string[]> {
    const { dialect } = this.#visible.schema;
    const name = dialect.quoteName(column.name);
    const from = `(SELECT ${name} FROM ${qualifiedName(table, dialect)} LIMIT ${MOST_ROWS}) AS many`;
    const text = `substr(${dialect.exactText(name)}, 1, ${LONGEST_TEXT})`;
    const finding = (await this.#findingsIn(table))(column);
    finding.firstValues ??= (await this.#read(`SELECT ${text} FROM ${from} WHERE ${name} IS NOT NULL`)).flat();
    return finding.firstValues;
  }

  #trace(table: Table, column: Column) {
    if (table.kind !== 'view') return undefined;
    // A view may draw on tables that are out of the asker's reach.
    const { schema, hidden } = this.#visible;
    const tables = [...schema.tables, ...[...hidden].filter((part) => 'columns' in part)];
    return traceViewColumn(table, column, { ...schema, tables }, this.#zones);
  }

  async #contents(table: Table, columns: Column[]): Promise<Map<Column, Content>> {
    const contents = new Map<Column, Content>();
    if (columns.length === 0) return contents;
    const findingOf = await this.#findingsIn(table);
    for (const column of columns) {
      const { content } = findingOf(column);
      if (content) contents.set(column, content);
    }

    const unknown = columns.filter((column) => !contents.has(column));
    if (unknown.length === 0) return contents;
    const { dialect } = this.#visible.schema;
    const from = qualifiedName(table, dialect);
    const texts = unknown.map(({ name }) => `substr(${dialect.exactText(dialect.quoteName(name))}, 1, 40)`);
    const rows = await this.#read(`SELECT ${texts.join(', ')} FROM ${from}`);
    for (const [index, column] of unknown.entries()) {
      const lookOn = async (condition: string) => {
        const many = `(SELECT ${texts[index]} AS v FROM ${from} LIMIT ${MOST_ROWS}) AS many`;
        return (await this.#read(`SELECT v FROM ${many} WHERE ${condition}`)).flat();
      };
      const first = rows.map((row) => row[index] ?? '');
      const content = await judge(column, first, rows.length < FIRST_ROWS ? undefined : lookOn);
      findingOf(column).content = content;
      contents.set(column, content);
    }
    return contents;
  }

  /** Gives the finding for each of a table's columns, which is empty if the data may have changed since it was made. */
  async #findingsIn(table: Table): Promise<(column: Column) => Finding> {
    const known = findings.get(this.#engine) ?? new Map<string, Finding>();
    findings.set(this.#engine, known);
    const version = await this.#engine.dataVersion();
    return ({ name, type }) => {
      const key = JSON.stringify([table.schema, table.name, name, type]);
      const kept = known.get(key);
      const holds = kept?.version === version && (version !== null || Date.now() - kept.at < KEPT_MS);
      const finding = holds ? kept : { version, at: Date.now() };
      known.set(key, finding);
      return finding;
    };
  }

  async #read(sql: string): Promise<string[][]> {
    const limits = { ...this.#query.limits, maxRows: FIRST_ROWS, maxBytes: Number.MAX_SAFE_INTEGER };
    const { rows } = await this.#engine.run({ ...this.#query, limits, sql: `${sql} LIMIT ${FIRST_ROWS}` });
    return rows.map((row) => row.map((cell) => cell?.text ?? ''));
  }
}

/** `lookOn` finds further values `v` that meet a condition. It is absent where the first rows are all that there is. */
async function judge(column: Column, first: string[], lookOn?: (condition: string) => Promise<string[]>) {
  let values = first.filter(Boolean);
  if (values.length === 0 && lookOn) values = await lookOn("v <> ''");
  if (values.length === 0) return /time/i.test(column.type) ? 'times' : 'no times';
  if (lookOn && values.some((value) => DATE.test(value)) && !values.some((value) => TIME.test(value))) {
    values = await lookOn("replace(replace(replace(substr(v, 12), '0', ''), ':', ''), '.', '') <> ''");
  }
  const times = values.filter((value) => TIME.test(value));
  if (times.length === 0) return 'no times';
  const isMixed = times.some((value) => OFFSET.test(value) || value[10] !== times[0]?.[10]);
  return isMixed ? 'unsortable times' : 'times';
}
