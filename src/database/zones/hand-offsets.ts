import type { Span } from '../../sql/statement.ts';
import { UTC, type Zones } from '../time-zone.ts';
import type { ColumnQuery } from './column-uses.ts';
import { isOffsetBetween, minutesAddedAt, minutesAddedIn, minutesAddedTo, offsetsBetween } from './own-conversions.ts';
import { isZoneFree, type Term } from './terms.ts';
import { type TimeValue, termsUsing } from './time-values.ts';

/** A timestamp in quotes that is neither the start nor the end of a day. */
const WITHIN_A_DAY = /^'\d{4}-\d\d-\d\d[ T](?!00:00|23:59)\d\d:\d\d/;

/**
 * Tells what a query means by adding as many hours as the reporting zone is ahead. In Tokyo, `t + INTERVAL '9 hours'`
 * may be a conversion, which must not be made twice, or a deadline.
 */
export class HandOffsets {
  /** A sentence for the reader, once hours have been taken for a conversion and the answer may be wrong for it. */
  doubt?: string;
  readonly #query: ColumnQuery;
  readonly #zones: Zones;
  readonly #values: TimeValue[];

  /** `values` is the plan's own list, which grows as subqueries are settled. */
  constructor(query: ColumnQuery, zones: Zones, values: TimeValue[]) {
    this.#query = query;
    this.#zones = zones;
    this.#values = values;
  }

  /** Whether the hours that are added to a time convert it. `moments` are the times in the same term. */
  converts(value: TimeValue, moments: TimeValue[]): boolean {
    const query = this.#query;
    // Nobody needs to convert the zoned type by hand, other than to take its date or hour.
    if (value.original === null && isZoneFree(query, value.term.span, moments)) return false;
    const minutes = minutesAddedTo(query, value.span) || (value.write ? minutesAddedIn(query, value.span) : 0);
    return this.#isConversion(value.span, minutes, value.original ?? UTC);
  }

  /** The zone that an expression is left in by taking the offset off a local time, as in `'2026-01-01', '-9 hours'`. */
  zoneLeftIn(span: Span): string | undefined {
    const query = this.#query;
    // Hours that are taken off a moment are a length of time.
    const followsMoment = (at: number) => this.#values.some((value) => value.isMoment && value.span.to === at);
    const takesOffsetOf = (zone: string) => (at: number) =>
      !followsMoment(at) && this.#isConversion({ from: at + 1, to: at + 2 }, -minutesAddedAt(query, at), zone);
    return [this.#zones.storedIn, UTC].find((zone) => query.some(span, takesOffsetOf(zone)));
  }

  /**
   * A sum that is cut into days or hours, or compared with the start of a day, is a conversion. Any other is one only
   * where a fixed offset is right all year, and even there it may be a length of time.
   */
  #isConversion(place: Span, minutes: number, from: string): boolean {
    const { timeZone } = this.#zones;
    if (!isOffsetBetween(minutes, from, timeZone)) return false;
    const isRightAllYear = offsetsBetween(from, timeZone).size === 1;
    const usesCalendar = termsUsing(this.#query, place).some((term) => this.#usesCalendar(term));
    if (!usesCalendar && !isRightAllYear) return false;
    if (!usesCalendar || !isRightAllYear) {
      const hours = Math.abs(minutes) / 60;
      this.doubt =
        `The query moves times by ${hours} ${hours === 1 ? 'hour' : 'hours'}, which was taken for the difference between ${from} and ${timeZone}. ` +
        `If a length of time was meant, the answer is off by that much.${isRightAllYear ? '' : ' That difference also changes with summer time.'}`;
    }
    return true;
  }

  #usesCalendar({ span }: Term): boolean {
    const query = this.#query;
    const literals = query.tokens.flatMap(({ text }, at) =>
      WITHIN_A_DAY.test(text) ? { from: query.word(at - 1) === 'timestamp' ? at - 1 : at, to: at + 1 } : [],
    );
    const moments = this.#values.filter(({ isMoment }) => isMoment).map((value) => value.span);
    const isDate = (use: Span) => /^date$/i.test(query.field(use)?.column.type ?? '');
    const times = [...moments, ...query.columnUses.filter((use) => !isDate(use)), ...literals];
    return !isZoneFree(
      query,
      span,
      times.map((time) => ({ span: time })),
    );
  }
}
