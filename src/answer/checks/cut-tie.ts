import type { Cell } from '../../sql/result.ts';
import type { Finding, Subject } from './check.ts';
import { determinedBy, groupsOf, limitOf, sortKeysOf } from './clauses.ts';

/** Tied rows that look the same as the last one shown are no loss, so a few more are read. */
const LOOK_AHEAD = 20;

const texts = (cells: Cell[]) => JSON.stringify(cells.map((cell) => cell?.text));

export async function* cutTie({ query, result, probe }: Subject): AsyncIterable<Finding> {
  for (const block of query.blocks) {
    const limit = limitOf(query, block);
    const keys = sortKeysOf(query, block).map(({ value }) => value);
    if (!block.limit || !limit?.count || keys.length === 0 || block.isArm) continue;
    if (block === query.main && result.rows.length < limit.count) continue;
    if (keys.some((key) => query.only(key)?.kind === 'number') || query.find(block.order, 'random', 'rand').length)
      continue;

    const isSorted = (key: string) => keys.some((span) => query.key(span) === key);
    const outputs = query.outputs(block).map(({ value }) => query.key(value));
    const fields = keys.flatMap((key) => query.field(key) ?? []);
    const isTotalOrder = block.group
      ? groupsOf(query, block).every((group) => isSorted(query.key(group)))
      : determinedBy(query, block, fields).isOneRow;
    if (isTotalOrder || outputs.every(isSorted)) continue;
    // Selecting more would change which rows are distinct.
    if (block.isDistinct && !keys.every((key) => outputs.includes(query.key(key)))) continue;

    const added = keys.map((key, place) => `${query.text(key)} AS askrows_key_${place}`);
    const edge = await probe(
      query.text(block.whole, [
        [block.list, [query.text(block.list), ...added].join(', ')],
        [block.limit, `LIMIT ${LOOK_AHEAD} OFFSET ${limit.offset + limit.count - 1}`],
      ]),
      block.whole.from,
    );
    const [last, ...cut] = edge?.rows ?? [];
    const rank = (row: Cell[]) => texts(row.slice(-keys.length));
    const tied = last ? cut.filter((row) => rank(row) === rank(last)) : [];
    if (!last || tied.every((row) => texts(row) === texts(last))) continue;
    const others = `${tied.length === LOOK_AHEAD - 1 ? 'at least ' : ''}${tied.length}`;
    const place = limit.count === 1 && limit.offset === 0 ? 'first place' : 'the last place kept';
    yield {
      kind: 'cut-tie',
      warning: `There is a tie for ${place}: ${others} more ${tied.length === 1 ? 'row ranks the same and was' : 'rows rank the same and were'} left out.`,
    };
  }
}
