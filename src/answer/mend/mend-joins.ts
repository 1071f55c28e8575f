import { spellName } from '../../sql/dialect.ts';
import { type JoinStep, joinPaths } from '../../sql/join-path.ts';
import { type Schema, spellTable, type Table } from '../../sql/schema.ts';
import type { Span, Statement } from '../../sql/statement.ts';
import { type ColumnUse, columnOf, only, type Source } from './column-uses.ts';

export type Replacements = [Span, string][];

/** Joins `goal` to the use's SELECT, where foreign keys give one shortest way. */
export function joinTable(
  statement: Statement,
  schema: Schema,
  use: ColumnUse,
  goal: Table,
  uses: ColumnUse[],
): Replacements | undefined {
  const { from, list } = use.select;
  const path = only(
    joinPaths(
      schema,
      use.sources.flatMap(({ stored }) => stored ?? []),
      goal,
    ),
  );
  const hasStar = statement.items(list).some((item) => statement.text(item) === '*');
  if (!from || !path || hasStar || use.sources.some(({ words }) => statement.word(words.from) === ','))
    return undefined;
  const joins = path.map((step) => `JOIN ${spellTable(step.to, schema)} ON ${condition(step, use.sources, schema)}`);
  return [[{ from: from.to, to: from.to }, joins.join(' ')], ...keepOwners(use, path, uses)];
}

/** Replaces an ON that names a column which does not exist, where foreign keys give one shortest way. */
export function rejoin(
  statement: Statement,
  schema: Schema,
  use: ColumnUse,
  own: Source,
  uses: ColumnUse[],
): Replacements | undefined {
  const earlier = use.sources.slice(0, use.sources.indexOf(own));
  const path =
    own.stored &&
    only(
      joinPaths(
        schema,
        earlier.flatMap(({ stored }) => stored ?? []),
        own.stored,
      ),
    );
  const last = path?.at(-1);
  const bridges = path?.slice(0, -1) ?? [];
  const isTaken = bridges.some(({ to }) => use.sources.some(({ stored }) => stored === to));
  if (!own.on || !last || isTaken || statement.conjuncts(own.on).length > 1 || (bridges.length > 0 && !own.isInner))
    return undefined;
  const joins = bridges.map((step) => `JOIN ${spellTable(step.to, schema)} ON ${condition(step, use.sources, schema)}`);
  const whole = [
    ...joins,
    statement.text(own.words),
    statement.text(own.source),
    'ON',
    condition(last, use.sources, schema),
  ];
  return [
    [own.whole, whole.join(' ')],
    ...keepOwners(use, bridges, uses).filter(([{ from }]) => from < own.whole.from || from >= own.whole.to),
  ];
}

function condition({ from, to, pairs }: JoinStep, sources: Source[], schema: Schema): string {
  const column = (table: Table, name: string) =>
    `${sources.find(({ stored }) => stored === table)?.name?.text ?? spellTable(table, schema)}.${spellName(name, schema.dialect)}`;
  return pairs.map(([a, b]) => `${column(from, a)} = ${column(to, b)}`).join(' AND ');
}

/** A bare name that a new table also has must go on meaning what it did. */
function keepOwners({ select, sources }: ColumnUse, added: JoinStep[], uses: ColumnUse[]): Replacements {
  return uses.flatMap((other): Replacements => {
    const isAtRisk =
      other.select.whole.from === select.whole.from &&
      !other.qualifier &&
      added.some(({ to }) => columnOf(to, other.name));
    const owner = isAtRisk ? only(sources.filter(({ stored }) => columnOf(stored, other.name))) : undefined;
    return owner?.name ? [[other, `${owner.name.text}.${other.name.text}`]] : [];
  });
}
