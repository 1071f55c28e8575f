import { type Select, selectAt, splitAlias } from '../sql/select-clauses.ts';
import { contains, type Span, type Statement } from '../sql/statement.ts';
import { isName, type Token } from '../sql/tokens.ts';
import { sameName } from './column-reference.ts';

/**
 * Where else an expression's value is used, if it is a whole item of a select list: under its name or its position,
 * or as the value of its subquery. Undefined if it is not such an item.
 */
export function furtherUses(statement: Statement, value: Span): Span[] | undefined {
  const select = selectAt(statement, value.from);
  const items = statement.items(select?.list);
  const place = items.findIndex(
    (item) => item.from === value.from && splitAlias(statement, item).value.to === value.to,
  );
  if (!select || place < 0) return undefined;

  const level = statement.levelOf(value.from);
  const before = statement.word(level.from - 2);
  const isTable =
    level.from === 0 ||
    /^(as|materialized|from|join|lateral|exists)$/.test(before) ||
    (before === ',' && contains(selectAt(statement, level.from - 1)?.from, level.from - 1));
  const ordinals = [select.group, select.order]
    .flatMap((clause) => statement.items(clause))
    .filter(({ from }) => statement.tokens[from]?.text === String(place + 1));
  return [
    ...columnNames(statement, select, place).flatMap((name) => usesOfName(statement, select, value, name)),
    ...ordinals.map(({ from }) => ({ from, to: from + 1 })),
    ...(isTable ? [] : [{ from: level.from - 1, to: level.to + 1 }]),
  ];
}

/** Its own alias, that of the first arm of a UNION, and its name in a CTE's list of columns. */
function columnNames(statement: Statement, select: Select, place: number): Token[] {
  const level = statement.levelOf(select.whole.from);
  const firstArm = selectAt(statement, statement.topLevel(level).find((at) => statement.word(at) === 'select') ?? -1);
  const names = [select, firstArm].map((arm) => {
    const item = statement.items(arm?.list)[place];
    return item && (splitAlias(statement, item).alias ?? statement.tokens[item.to - 1]);
  });
  const listEnd = level.from - (statement.word(level.from - 2) === 'materialized' ? 4 : 3);
  const hasList = statement.word(listEnd) === ')' && statement.word(listEnd + 1) === 'as';
  const listed = hasList ? statement.items(statement.levelOf(listEnd - 1))[place] : undefined;
  return [...new Set([...names, listed && statement.tokens[listed.from]])].filter(isName);
}

function usesOfName(statement: Statement, select: Select, value: Span, name: Token): Span[] {
  return statement.tokens.flatMap((token, at) => {
    if (token === name || !isName(token) || !sameName(token, name) || contains(value, at)) return [];
    // A CTE's list of columns declares the name.
    if (!selectAt(statement, at)) return [];
    if (/^[.(]$/.test(statement.word(at + 1)) || statement.word(at - 1) === 'as') return [];
    const isQualified = statement.word(at - 1) === '.';
    // In its own SELECT, `t.id` is a column of t, whatever is called id in the list.
    return isQualified && contains(select.whole, at) ? [] : { from: isQualified ? at - 2 : at, to: at + 1 };
  });
}
