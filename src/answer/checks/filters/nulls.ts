import { spellName } from '../../../sql/dialect.ts';
import { isCall, isNull, isNumeric, isOperation, literalOf, partsOf } from '../../../sql/query/expression.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { fieldsOf, inlined, mayBeNull, originOf, originsOf, unwrapped } from '../../../sql/query/lineage.ts';
import { outerJoinOf } from '../../../sql/query/scope.ts';
import type { Comparison, Expression, Scope, Subquery } from '../../../sql/query/tree.ts';
import { after, operandSql, type Replacement, sqlOf, withCtesOf } from '../../../sql/query/write-sql.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { rowsWith } from '../effect.ts';
import { addCondition, homeOf, selectRows, spelled } from '../probe-sql.ts';
import { wasMet } from './missing-value.ts';

// SQL's NULL means "unknown", so a comparison or a sum with one is unknown too. People who ask mean "none".

/** Finds a NULL after NOT IN or `=`, which makes the condition fail for every row. */
export async function* nullInList(subject: Subject): AsyncIterable<Finding> {
  for (const comparison of subject.query.expressions.filter((part) => part.kind === 'comparison')) {
    const { operator, left, right, isNegated, parent } = comparison;
    const [first] = right;
    if (operator === '=' && isNull(first) && !comparison.impliedSql) {
      yield {
        kind: 'null-in-list',
        warning: 'The test for a blank is written so that no row can pass it.',
        other: {
          label: 'Test for blanks',
          replacements: [[comparison.span, `${operandSql(left)} IS ${isNegated ? 'NOT ' : ''}NULL`]],
          fix: 'The test for a blank was written so that no row could pass it, and was put right.',
        },
      };
    }
    const not = parent?.kind === 'not' ? parent : undefined;
    const isNotIn = operator === 'in' && isNegated !== (not !== undefined);
    if (!isNotIn || !first || wasMet(subject, not ?? comparison)) continue;
    const replacements =
      first.kind === 'subquery' ? await withoutNullRows(subject, first) : withoutNullItems(comparison);
    if (!replacements) continue;
    yield {
      kind: 'null-in-list',
      warning: 'The list of what to leave out has a blank in it, which makes the database leave out everything.',
      other: {
        label: 'Ignore the blank',
        replacements,
        fix: 'The list of what to leave out had a blank in it, which would have left out everything. The blank was ignored.',
      },
    };
  }
}

/** Each NULL becomes a copy of another item, which leaves the list's commas as they are. */
function withoutNullItems({ right }: Comparison): Replacement[] | undefined {
  const kept = right.find((item) => !isNull(item));
  const blanks = right.filter(isNull);
  return kept && blanks.length > 0 ? blanks.map(({ span }) => [span, sqlOf(kept)]) : undefined;
}

async function withoutNullRows({ data }: Subject, { query: list, span }: Subquery): Promise<Replacement[] | undefined> {
  const [output, another] = list.outputs;
  if (!output || another || !mayBeNull(output.expression)) return undefined;
  const value = operandSql(output.expression);
  const isValueOfRows = !list.isGrouped || list.groups.includes(output.expression);
  if (list.kind === 'select' && list.sources.length > 0 && !list.limit && isValueOfRows) {
    const hasNull = await data.finds(
      selectRows(list, '1', addCondition(list, `${value} IS NULL`), (rows) => `${rows} LIMIT 1`),
    );
    return hasNull ? addCondition(list, `${value} IS NOT NULL`) : undefined;
  }
  // Any other list is wrapped in a query that drops its NULLs. The first arm of a union names its column.
  const firstArm = (scope: Scope): Scope => (scope.arms[0] ? firstArm(scope.arms[0]) : scope);
  const [naming] = firstArm(list).outputs;
  const name = output.name ? spellName(output.name, list.statement.dialect) : 'listed';
  const named = list.statement.text(
    span,
    output.name || !naming ? [] : [[after(naming.expression.outerSpan), `AS ${name}`]],
  );
  const whereItIs = `SELECT ${name} FROM ${named} AS askrows_list WHERE ${name} IS`;
  const hasNull = await data.finds(withCtesOf(list, `${whereItIs} NULL LIMIT 1`));
  return hasNull ? [[span, `(${whereItIs} NOT NULL)`]] : undefined;
}

const ASKS_FOR_KNOWN =
  /\b(with an? (known|recorded)|(that|which|who) ha(ve|s) an? (known|recorded)|where (it is |it's )?(known|recorded))\b/i;

/** Finds "not X" that also leaves out the rows with no value, as `status <> 'void'` and `NOT is_test` do. */
export async function* droppedNulls(subject: Subject): AsyncIterable<Finding> {
  const { query, question } = subject;
  if (ASKS_FOR_KNOWN.test(question)) return;
  for (const condition of query.expressions) {
    const sides = negatedSides(condition).filter(mayBeNull);
    if (sides.length === 0) continue;
    const isRequired = requiredOf(homeOf(condition.scope)).includes(condition);
    if (!isRequired && !picksForAggregate(condition)) continue;
    const unhandled = sides.filter((side) => !isDealtWith(subject, side));
    const blank = await firstBlank(subject, condition, unhandled, isRequired);
    if (!blank) continue;

    const name = nameOfBlank(blank.side);
    const widened = `(${sqlOf(condition)} OR ${operandSql(blank.side)} IS NULL)`;
    yield {
      kind: 'dropped-nulls',
      warning: `This leaves out ${blank.rows} with no ${name}.`,
      other: { label: `Include those with no ${name}`, replacements: [[condition.span, widened]] },
    };
  }
}

/** The values for which a condition that says "not" is unknown if they are NULL. */
function negatedSides(condition: Expression): Expression[] {
  const [operand] = condition.kind === 'not' ? condition.operands : [];
  if (operand?.kind === 'column') return [operand];
  const comparison = operand ?? condition;
  if (comparison.kind !== 'comparison' || comparison.impliedSql || condition.parent?.kind === 'not') return [];
  const { operator, left, right } = comparison;
  if (comparison.isNegated === (operand !== undefined) || !/^(=|in|like|ilike|matches)$/.test(operator)) return [];
  // Leaving out zero or the empty text is a way to leave out blanks.
  if (right.some((side) => /^(0|0\.0*|\s*|n\/?a|none|null|unknown|-)$/i.test(literalOf(side)?.value ?? 'other')))
    return [];
  return [left, ...(operator === '=' ? right : [])].filter(
    (side) => side.kind !== 'list' && side.kind !== 'subquery' && fieldsOf(side).length > 0,
  );
}

/** Whether a condition decides by itself which rows an aggregate takes, in a FILTER or a CASE of one branch. */
function picksForAggregate(condition: Expression): boolean {
  const above = condition.parent?.kind === 'and' ? condition.parent : condition;
  const { parent } = above;
  if (parent?.kind === 'call') return parent.isAggregate && !parent.window;
  return (
    parent?.kind === 'case' &&
    parent.branches.length === 1 &&
    isCall(parent.parent, 'sum', 'count', 'avg') &&
    !parent.parent.window
  );
}

/** Whether the query tests the same value for NULL or limits it in some other way, or only shows what is not blank. */
function isDealtWith({ query }: Subject, side: Expression): boolean {
  const fields = fieldsOf(side);
  const readsIt = (value: Expression) => fieldsOf(value).some((field) => fields.includes(field));
  const isTested = query.expressions.some(
    (part) => part.kind === 'comparison' && part.operator === 'is' && readsIt(part.left),
  );
  const isLimited = requiredOf(homeOf(side.scope)).some(
    (other) => other.kind === 'comparison' && !other.isNegated && readsIt(other.left),
  );
  const main = unwrapped(query.root);
  return (
    isTested ||
    isLimited ||
    (!main.isGrouped && main.outputs.length === 1 && main.outputs.every(({ expression }) => readsIt(expression)))
  );
}

/** The first of the sides that is blank in some rows which the condition alone leaves out, with those rows in words. */
async function firstBlank(subject: Subject, condition: Expression, sides: Expression[], isRequired: boolean) {
  for (const side of sides) {
    const isBlank = `${operandSql(side)} IS NULL`;
    const changes: Replacement[] = isRequired ? [[condition.span, isBlank]] : addCondition(condition.scope, isBlank);
    const rows = await rowsWith(subject, condition.scope, changes, () => hasStoredNull(subject, side));
    if (rows) return { side, rows };
  }
  return undefined;
}

/** An outer join that can give NULLs is taken to do so. */
async function hasStoredNull({ query, data }: Subject, value: Expression): Promise<boolean | undefined> {
  for (const origin of originsOf(value)) {
    const { table, column } = spelled(query.schema, origin);
    if (outerJoinOf(origin.source) || (await data.finds(`SELECT 1 FROM ${table} WHERE ${column} IS NULL LIMIT 1`)))
      return true;
  }
  return false;
}

/** "status", or where a name was looked up by an outer join, what the row has none of, such as "sales rep". */
function nameOfBlank(value: Expression): string {
  const [origin] = originsOf(value);
  if (!origin) return 'value to compare';
  const join = /name$|^title$/i.test(origin.column.name) ? outerJoinOf(origin.source) : undefined;
  const keys = join?.conditions.flatMap(originsOf).filter(({ source }) => source !== origin.source) ?? [];
  return columnLabel(keys[0] ?? origin).replace(/ ID$/, '');
}

/** Finds `sum(amount - discount)` where some rows have no discount, and so lose their amount too. */
export async function* nullInSum(subject: Subject): AsyncIterable<Finding> {
  for (const call of subject.query.scopes.flatMap(({ aggregates }) => aggregates)) {
    const whole = isCall(call, 'sum', 'total') && call.args[0] ? inlined(call.args[0]) : undefined;
    const [base, adjustment] = whole?.operands ?? [];
    if (!whole || !isOperation(whole, '+', '-') || !base || !adjustment || !isNumeric(whole.type)) continue;
    const origin = originOf(adjustment);
    const isAmount = origin && isNumeric(adjustment.type) && !/year|date|time|start|end/i.test(origin.column.name);
    const readsColumn = partsOf(base).some(({ kind }) => kind === 'column');
    if (!isAmount || !readsColumn || !mayBeNull(adjustment) || isDealtWith(subject, adjustment)) continue;
    const lost = addCondition(whole.scope, `${operandSql(adjustment)} IS NULL AND ${operandSql(base)} IS NOT NULL`);
    const rows = await rowsWith(subject, whole.scope, lost, () => hasStoredNull(subject, adjustment));
    if (!rows) continue;
    const name = columnLabel(origin);
    yield {
      kind: 'null-in-sum',
      warning: `The total leaves out ${rows} with no ${name}, instead of taking that as zero.`,
      advice: `${sqlOf(whole)} is NULL where ${sqlOf(adjustment)} is, so SUM skips those rows. Use COALESCE if they should count.`,
      other: {
        label: `Take no ${name} as zero`,
        replacements: [[adjustment.span, `COALESCE(${sqlOf(adjustment)}, 0)`]],
      },
    };
  }
}
