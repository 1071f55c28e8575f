import { isZoneName } from '../../core/time.ts';
import { END_YEAR, FIRST_YEAR, shiftAt, shiftSteps } from '../../core/zone-shift.ts';
import { QueryError } from '../../sql/query-error.ts';
import { qualifiedName, type Schema } from '../../sql/schema.ts';
import { type Call, type Span, Statement } from '../../sql/statement.ts';
import type { Session } from './connection.ts';
import { baseDialect } from './dialect.ts';

/** The text of a warning that the server is made to give when it meets a zone that it does not know. */
export const UNKNOWN_ZONE_MARK = 'askrows_unknown_zone';
/** `TO_SECONDS('1970-01-01')` */
const SECONDS_BEFORE_1970 = 62_167_219_200;
const UTC_OFFSET = "'+00:00'";

/**
 * `CONVERT_TZ` gives NULL for a named zone unless the server's zone tables were loaded, which by default they are not.
 * So a zone that the query spells out becomes arithmetic, and any other is left to the server with a check.
 */
export function withoutZoneTables(sql: string): string {
  if (!/convert_tz/i.test(sql)) return sql;
  const statement = new Statement(sql, baseDialect);
  const rewrites = statement.calls('convert_tz').map((call) => ({ span: call.span, write: () => write(call) }));
  const render = (span: Span): string => statement.rewritten(span, rewrites);

  function write({ span, parts: [time, from, to, extra] }: Call): string {
    if (!time || !from || !to || extra) return statement.text(span);
    const [source, target] = [from, to].map((part) => {
      const name = statement.literal(part);
      return name && isZoneName(name) ? name : undefined;
    });
    if (source && target) return shifted(render(time), source, target);
    if (source) return byServer(shifted(render(time), source, 'UTC'), UTC_OFFSET, render(to));
    if (target) return shifted(byServer(render(time), render(from), UTC_OFFSET), 'UTC', target);
    return byServer(render(time), render(from), render(to));
  }
  return render(statement.all);
}

/**
 * SQL that moves a time from one zone to another by arithmetic. It looks the shift up with `ELT` in lists that have an
 * entry for each year: one list for the year's first change of offset, one for the second, and so on. `INTERVAL(n, …)`
 * would be shorter, but the server takes no two calls of it for equal, which breaks GROUP BY.
 */
function shifted(time: string, from: string, to: string): string {
  const steps = shiftSteps(from, to);
  const moment = `TIMESTAMP(${time})`;
  if (steps.length === 0) return moment;
  const years = Array.from({ length: END_YEAR - FIRST_YEAR }, (_, index) => {
    const [first, next] = [Date.UTC(FIRST_YEAR + index, 0) / 1000, Date.UTC(FIRST_YEAR + index + 1, 0) / 1000];
    const changes = steps.filter(({ start }) => first < start && start < next);
    return [{ start: first, shift: shiftAt(steps, first) }, ...changes];
  });
  const ofYear = (values: number[]) => `ELT(YEAR(${time}) - ${FIRST_YEAR - 1}, ${values.join()})`;

  let seconds = '';
  for (let place = 0; years.some((changes) => changes[place]); place += 1) {
    // A year that has no such change gets zeros.
    const changes = years.map((inYear) => inYear[place]);
    const shift = ofYear(changes.map((change) => change?.shift ?? 0));
    const start = ofYear(changes.map((change) => (change ? change.start + SECONDS_BEFORE_1970 : 0)));
    seconds = place === 0 ? shift : `IF(${start} + 0 BETWEEN 1 AND TO_SECONDS(${time}), ${shift}, ${seconds})`;
  }
  // A zero date would become NULL even if nothing were added to it.
  const isMoved = `YEAR(${time}) BETWEEN ${FIRST_YEAR} AND ${END_YEAR - 1}`;
  return `IF(${isMoved}, ${moment} + INTERVAL CAST(${seconds} AS SIGNED) SECOND, ${moment})`;
}

/**
 * SQL that leaves the conversion to the server. A query cannot raise an error for an unknown zone, so it makes a cast
 * fail instead, which leaves a warning that quotes `UNKNOWN_ZONE_MARK`.
 */
function byServer(time: string, from: string, to: string): string {
  const isUnknown = `CONCAT(${from}, ${to}) IS NOT NULL AND CONVERT_TZ('2000-01-01', ${from}, ${to}) IS NULL`;
  const mark = `CAST(IF(${isUnknown}, '${UNKNOWN_ZONE_MARK}', NULL) AS DATETIME)`;
  return `COALESCE(CONVERT_TZ(${time}, ${from}, ${to}), ${mark})`;
}

/** A view's own `CONVERT_TZ` is out of our reach, so a view that names a zone is read only if the server knows zones. */
export async function checkZonesInViews(session: Session, sql: string, schema: Schema): Promise<void> {
  const views = schema.tables.filter(({ definition }) => definition);
  const isNamedIn = (text: string, name: string) => text.includes(`.${baseDialect.quoteName(name)}`);
  const inNeed = new Set(views.filter(({ definition }) => namesZone(definition ?? '')));
  for (const { name } of inNeed) {
    for (const view of views) if (isNamedIn(view.definition ?? '', name)) inNeed.add(view);
  }
  const read = [...inNeed].find((view) => sql.includes(qualifiedName(view, baseDialect)));
  if (!read) return;
  const [sample] = await session.select<{ time: unknown }>("SELECT CONVERT_TZ(NOW(), 'UTC', 'Europe/Berlin') AS time");
  if (sample?.time !== null) return;
  throw new QueryError(
    'invalid',
    `The view ${read.name} converts times to a named zone, which gives NULL on this server. An admin of the database ` +
      "must load the server's time zone tables.",
  );
}

function namesZone(definition: string): boolean {
  if (!/convert_tz/i.test(definition)) return false;
  const statement = new Statement(definition, baseDialect);
  const zones = statement.calls('convert_tz').flatMap(({ parts }) => parts.slice(1));
  return zones.some((zone) => /^(?!system$)[a-z]/i.test(statement.literal(zone) ?? ''));
}
