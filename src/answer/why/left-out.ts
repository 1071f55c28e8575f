import { Compiler } from '../../metrics/compile/compiler.ts';
import { select } from '../../metrics/compile/plan.ts';
import type { Change } from '../../store/change.ts';
import type { Segment } from './breakdown.ts';
import { conditionsSql } from './grouped-sql.ts';
import { MAX_SQL_CHARS, type Search } from './subject.ts';

// Revenue falls if invoices are voided, but its own condition hides them from the search. So the rows that conditions
// leave out of the first driver are counted too.

const MAX_GROUPS = 5000;
/** The share that is left out must move by this many standard errors, and by this many rows. */
const MIN_SCORE = 4;
const MIN_ROWS = 10;
/** The rows left out must have moved against those that are kept, by an amount within this factor of theirs. */
const MAX_FACTOR = 3;

type Counts = [before: number, after: number];

/** Finds the value that the subject's conditions leave out of a segment much more often in one period than in the other. */
export async function findLeftOut(search: Search, segment: Segment): Promise<Change['leftOut']> {
  const { view, subject, periods, signal } = search;
  const { tested, dimensions } = subject;
  const isOwn = (at: number) => segment.conditions.some(({ dimension }) => dimension === tested[at]);
  if (tested.every((_, at) => isOwn(at))) return undefined;

  const plan = new Compiler(view.metrics.layer);
  const keys = tested.flatMap((dimension, at) => [`k${at}`, `g${dimensions.indexOf(dimension)}`]);
  const sides = periods.map((period, side) =>
    select([`${side} AS side`, 'COUNT(*) AS rows_', ...keys], {
      from: plan.step(subject.widerRowsSql(plan, period)),
      where: conditionsSql(search, segment.conditions),
      groupBy: keys,
    }),
  );
  const { rows, truncated } = await view.run(plan.sql(sides.join(' UNION ALL ')), {
    signal,
    maxCharacters: MAX_SQL_CHARS,
    limits: { maxRows: MAX_GROUPS },
  });
  if (truncated) return undefined;
  const groups = rows.map(([side, count, ...cells]) => ({
    side: Number(side?.text),
    count: Number(count?.text),
    failed: tested.flatMap((dimension, at) =>
      cells[2 * at]?.text === '1' ? [] : { dimension, value: cells[2 * at + 1]?.text ?? null },
    ),
  }));
  const countsOf = (some: typeof groups): Counts => {
    const on = (side: number) => some.reduce((total, group) => total + (group.side === side ? group.count : 0), 0);
    return [on(0), on(1)];
  };

  const kept = groups.filter(({ failed }) => failed.length === 0);
  const found = tested.flatMap((dimension) => {
    // A row that fails two conditions would be left out without either.
    const own = groups.filter(({ failed: [only, another] }) => only?.dimension === dimension && !another);
    return Array.from(
      Map.groupBy(own, ({ failed: [only] }) => only?.value ?? null),
      ([value, some]) => ({
        condition: { dimension: dimension.name, label: dimension.label, value },
        rows: countsOf(some),
        of: countsOf([...kept, ...own]),
      }),
    );
  });
  const size = ({ rows: [before, after] }: { rows: Counts }) => Math.abs(after - before);
  return found.filter(({ rows, of }) => hasMoved(rows, of, countsOf(kept))).sort((a, b) => size(b) - size(a))[0];
}

function hasMoved(rows: Counts, of: Counts, kept: Counts): boolean {
  const moved = rows[1] - rows[0];
  const factor = moved / (kept[0] - kept[1]);
  const share = (rows[0] + rows[1]) / (of[0] + of[1]);
  const error = Math.sqrt(share * (1 - share) * (1 / of[0] + 1 / of[1]));
  const score = Math.abs(rows[1] / of[1] - rows[0] / of[0]) / error;
  return Math.abs(moved) >= MIN_ROWS && score >= MIN_SCORE && factor >= 1 / MAX_FACTOR && factor <= MAX_FACTOR;
}
