import { joinsIn, selectAt, splitAlias } from '../sql/select-clauses.ts';
import { Statement } from '../sql/statement.ts';
import { blendError } from './blend-error.ts';
import { type Call, callSql, findCalls } from './calls.ts';
import { sameName, sourceNamed, splitColumn } from './column-reference.ts';
import type { Ingredient } from './ingredient.ts';

/** Rewrites each `JOIN {{LLMJoin(…)}}`, which brings a table with it, as `JOIN table ON {{LLMJoin(left, right)}}`. */
export function expandJoins(original: Statement, ingredients: Ingredient[]): Statement {
  let statement = original;
  for (;;) {
    const call = findCalls(statement, ingredients).find(({ from }) => statement.word(from - 1) === 'join');
    if (!call) return statement;
    if (call.ingredient.kind !== 'join') throw blendError('Only LLMJoin can stand in place of a table.');
    statement = expand(statement, call, ingredients.indexOf(call.ingredient));
  }
}

function expand(statement: Statement, call: Call, id: number): Statement {
  const { select, ingredient } = call;
  const joins = joinsIn(statement, select?.from);
  const own = joins.find(({ source }) => source.from === call.from);
  if (!select?.from || !own || own.source.to !== call.to || own.whole.to !== call.to) {
    throw blendError('JOIN {{LLMJoin(…)}} takes no alias and no ON. Write JOIN table ON {{LLMJoin(a.x, b.y)}}.');
  }
  const left = ingredient.leftQuery ? leftFromQuery(new Statement(ingredient.leftQuery, statement.dialect)) : undefined;
  const inputs = left ? [left.column, ...call.inputs] : call.inputs;
  const condition = [callSql(id, inputs), ...(left?.filter ? [left.filter] : [])].join(' AND ');
  const missing = inputs.flatMap((input, side) => {
    const { path, table } = splitColumn(input, statement);
    return !table || sourceNamed(joins, table) ? [] : side === 0 && left ? left.source : path;
  });
  if (missing.length > 1) throw blendError('One of the two tables of LLMJoin must be in the FROM clause.');
  if (missing[0]) return statement.with([call, `${missing[0]} ON ${condition}`]);

  if (!own.isInner)
    throw blendError('Both tables of LLMJoin are already in the query. Put it in the ON of their join.');
  if (select.where)
    return statement.with([own.whole, ''], [select.where, `${condition} AND (${statement.text(select.where)})`]);
  return statement.with([select.from, `${statement.text(select.from, [[own.whole, '']])} WHERE ${condition}`]);
}

/** A plain column joins its own table, limited to the query's values. Anything else joins the query itself. */
function leftFromQuery(query: Statement): { source: string; column: string; filter?: string } {
  const select = selectAt(query, query.tokens.length - 1);
  const [item, another] = query.items(select?.list);
  if (!select || !item || another) throw blendError('The query in LLMJoin must return one column.');
  const { value, alias } = splitAlias(query, item);
  const { table, column } = splitColumn(query.text(value), query);
  const sources = joinsIn(query, select.from);
  const source = sources.find(({ name }) => (table ? sameName(name, table) : sources.length === 1));
  if (column && source?.table && select.whole.from === 0 && !select.isArm) {
    const own = `${source.name?.text}.${column.text}`;
    return {
      source: query.text(source.source),
      column: own,
      filter: `${own} IN (SELECT * FROM (${query.sql}) AS wanted)`,
    };
  }
  const name = (alias ?? column)?.text.replace(/^'(.*)'$/, '"$1"') ?? 'value';
  return {
    source: `(WITH listed (${name}) AS (${query.sql}) SELECT * FROM listed) AS source`,
    column: `source.${name}`,
  };
}
