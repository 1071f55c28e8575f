import { conjunctsOf, isCall, isOperation, literalOf, numberOf, partsOf } from '../../../sql/query/expression.ts';
import { knownFrom, pathTo, rowsOf } from '../../../sql/query/grain.ts';
import { fieldsOf, namesFor, orderOf, originsOf, resolved } from '../../../sql/query/lineage.ts';
import { clauseExpressions, expressionsOf } from '../../../sql/query/scope.ts';
import type { Expression, Source } from '../../../sql/query/tree.ts';
import { after, carryField, operandSql, type Replacement, withCtesOf } from '../../../sql/query/write-sql.ts';
import type { Table } from '../../../sql/schema.ts';
import { rowLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { counted } from '../effect.ts';
import { homeOf, isFilter, tiesOf } from '../probe-sql.ts';
import { PART_ROWS } from '../prober.ts';
import { mentions, nounOf, nounPhrase } from '../wording.ts';
import { fromAndWhere, leavesOf, ownConditions, sourcesIn } from './join-edits.ts';

/**
 * Finds rows that a join leaves out for lack of a match. Most inner joins are meant to do that, so there must be a sign
 * that those rows are wanted: in the question, or in a part of the query that has no use without them.
 */
export async function* droppedRows(subject: Subject): AsyncIterable<Finding> {
  const { query, data } = subject;
  for (const scope of query.scopes) {
    const isPlain = scope.sources.every(({ join }) => join === 'inner' || join === 'left');
    if (scope.sources.length < 2 || !isPlain || isFilter(scope) || tiesOf(scope).length > 0) continue;
    const required = scope.sources.filter((source) => source.join === 'inner' || isMadeRequired(source));
    for (const wanted of required) {
      const dropping = droppingSources(wanted, required);
      const [first] = dropping;
      if (!first || !(isAskedFor(subject, wanted, dropping) || isExpected(subject, wanted, dropping))) continue;

      const staying = required.filter((source) => !dropping.includes(source));
      const conditions = ownConditions(scope).filter((one) =>
        sourcesIn(one).every((source) => required.includes(source)),
      );
      const isStaying = (condition: Expression) => sourcesIn(condition).every((source) => staying.includes(source));
      const texts = (stays: boolean) =>
        conditions.filter((one) => isStaying(one) === stays).map((one) => operandSql(one));
      const unmatched = `NOT EXISTS (SELECT 1 ${fromAndWhere(dropping, texts(false))})`;
      const rows = `SELECT 1 AS one ${fromAndWhere(staying, [...texts(true), unmatched])} LIMIT ${data.isQuick ? PART_ROWS : 1}`;
      const count = await data.number(withCtesOf(scope, `SELECT count(*) FROM (${rows}) AS unmatched`));
      if (!count) continue;

      const [own, other] = [tableOf(wanted), tableOf(first)];
      const lost = counted(data.isQuick && count < PART_ROWS ? count : undefined, own);
      const replacements = asOuterJoins(wanted, dropping);
      yield {
        kind: 'dropped-rows',
        warning: `This leaves out ${lost} with no matching ${other ? rowLabel(other) : 'row'}.`,
        advice: `The join with ${first.name?.text} drops rows of ${wanted.name?.text} that have no match. If the question wants them, use LEFT JOIN, and put the conditions on ${first.name?.text} in its ON clause.`,
        other: replacements && { label: `Include those ${counted(undefined, own)}`, replacements },
      };
      break;
    }
  }
}

/** The table that a source's rows stand for. A summary stands for the first table that it reads. */
function tableOf(source: Source): Table | undefined {
  const [leaf] = leavesOf(source);
  const [inner] = leaf?.query?.sources ?? [];
  return leaf?.table ?? (inner && tableOf(inner));
}

/** Whether a later condition undoes a LEFT JOIN, by failing for the NULLs that it gives. */
function isMadeRequired(source: Source): boolean {
  const { scope } = source;
  const later = scope.sources.filter(({ join }) => join === 'inner').flatMap(({ conditions }) => conditions);
  const handlesNull = (part: Expression) =>
    /^(or|case|exists|not)$/.test(part.kind) ||
    isCall(part, 'coalesce', 'ifnull') ||
    (part.kind === 'comparison' && part.operator === 'is');
  return [...later, ...conjunctsOf(scope.where)].some(
    (condition) => sourcesIn(condition).includes(source) && !partsOf(condition).some(handlesNull),
  );
}

/** The sources whose joins may drop the wanted rows. A lookup with a condition of its own is a filter that is meant. */
function droppingSources(wanted: Source, required: Source[]): Source[] {
  const { scope } = wanted;
  const known = knownFrom(scope, { leaves: leavesOf(wanted), presumed: new Set() });
  const isLookUp = (source: Source) => leavesOf(source).every((leaf) => leaf.table && known.hasRow(leaf));
  const staying = new Set([wanted, ...required.filter((source) => isLookUp(source) && isFiltered(source))]);
  // The lookups through which such a filter is reached stay too.
  for (const source of staying) {
    const linked =
      source === wanted
        ? []
        : ownConditions(scope)
            .map(sourcesIn)
            .filter((both) => both.includes(source))
            .flat();
    for (const other of linked)
      if (isLookUp(other) && scope.sources.indexOf(other) < scope.sources.indexOf(source)) staying.add(other);
  }
  const isConstant = (source: Source) => leavesOf(source).every(knownFrom(scope, {}).hasRow) && !isFiltered(source);
  return required.filter((source) => !staying.has(source) && !isConstant(source));
}

function isFiltered(source: Source): boolean {
  const leaves = leavesOf(source);
  return rowsOf(homeOf(source.scope)).conditions.some(({ expression }) => {
    const read = fieldsOf(expression);
    return read.length > 0 && read.every((field) => leaves.includes(field.source));
  });
}

const WANTS_UNMATCHED =
  /\b(includ\w+|counting|even|keep\w*|with)\b[^.?;]{0,30}\b(none|zeros?|nothing|nobody|empty|unassigned)\b|\b(includ\w+|counting|even)\b[^.?;]{0,40}(\b(no|not|without|never|0)\b|n['’]t\b)|\b(zeros?|0) (if|for|where|when)\b|\bwhether or not\b|\bif (any|there is one|they have (one|any))\b|\bregardless of whether\b/i;
const RESTRICTS =
  /^(who|whose|that|which|where|with|having|we|they|\w{2,}ed|made|sold|bought|held|written|have|has|had)$/;

/** Whether the question asks for all of a source's rows, as "every customer" and "including those with none" do. */
function isAskedFor({ question }: Subject, wanted: Source, dropping: Source[]): boolean {
  const { scope } = wanted;
  const home = homeOf(scope);
  const [leaf] = leavesOf(wanted);
  const table = leaf?.table;
  const shown = (home.groups.length > 0 ? home.groups : [])
    .flatMap(fieldsOf)
    .map(({ source }) => pathTo(source, scope)[0]);
  if (WANTS_UNMATCHED.test(question)) return wanted === (shown.find(Boolean) ?? scope.sources[0]);

  const tables = scope.sources.flatMap((source) => tableOf(source) ?? []);
  return [...question.matchAll(/\b(?:every|all)(?: of)?(?: (?:the|our|my))? (?=(.*))/gis)].some((match) => {
    const { words, next } = nounPhrase(match[1] ?? '');
    const isListed = /^(please )?(list|show( me)?|give me|get|name) $/i.test(question.slice(0, match.index));
    const isUnknownNoun = isListed && !tables.some((one) => words.includes(nounOf(one))) && wanted === scope.sources[0];
    if (!table || RESTRICTS.test(next) || !(words.at(-1) === nounOf(table) || isUnknownNoun)) return false;
    // A condition on the other side picks among the rows, unless each of them gets a figure of its own.
    const hasFigureEach = shown.includes(wanted) && !home.having;
    return hasFigureEach || !dropping.some((source) => isFiltered(source) || !leavesOf(source)[0]?.table);
  });
}

/** Whether a part of the query only makes sense for rows without a match, or the join does nothing but drop them. */
function isExpected({ question }: Subject, wanted: Source, dropping: Source[]): boolean {
  const { scope } = wanted;
  const home = homeOf(scope);
  const sourcesOf = (value: Expression) => fieldsOf(value).flatMap(({ source }) => pathTo(source, scope)[0] ?? []);
  const isFrom = (sources: Source[], value: Expression | undefined) =>
    value !== undefined && sourcesOf(value).length > 0 && sourcesOf(value).every((source) => sources.includes(source));
  const isGroupedByIt =
    home.groups.some((group) => isFrom([wanted], group)) && !home.groups.some((group) => isFrom(dropping, group));
  const known = knownFrom(home, { values: home.groups, presumed: new Set() });
  const hasFigureEach = isGroupedByIt && (leavesOf(wanted).every(known.hasRow) || home.groups.some(isNameColumn));
  const isFirst = wanted === scope.sources[0];
  const expressions = [...new Set([scope, home])].flatMap(expressionsOf);

  const isTopList = home.limit && orderOf(home)[0]?.isDescending;
  if (isFirst && hasFigureEach && !home.having && !isTopList && dropping.some(({ join }) => join === 'left'))
    return true;

  const isSummary = (value: Expression | undefined) =>
    isFrom(dropping, value) && value && isCall(resolved(value), 'count', 'sum');
  const hasDefault = (part: Expression) =>
    isCall(part, 'coalesce', 'ifnull') &&
    part.args[0]?.kind === 'column' &&
    isSummary(part.args[0]) &&
    literalOf(part.args[1]);
  const takesOff = (part: Expression) =>
    isOperation(part, '-') &&
    /integer|decimal|float/.test(part.type) &&
    isFrom([wanted], part.operands[0]) &&
    isFrom(dropping, part.operands[1]) &&
    home.isGrouped &&
    isAddedUp(part);
  if (isFirst && expressions.some((part) => hasDefault(part) || takesOff(part))) return true;

  const ownCounts = hasFigureEach ? home.aggregates.filter(({ name }) => name === 'count') : [];
  const counts = [
    ...ownCounts,
    ...expressions.filter(
      (part) => isFirst && part.kind === 'column' && isSummary(part) && isCall(resolved(part), 'count'),
    ),
  ];
  if (counts.flatMap(namesFor).some(wouldTakeZero)) return true;

  const isRead = (source: Source) =>
    clauseExpressions(scope).some(
      (one) => !source.conditions.includes(one) && !one.impliedSql && sourcesIn(one).includes(source),
    );
  const lookUps = knownFrom(scope, { leaves: leavesOf(wanted), presumed: new Set() });
  const isIdle = (source: Source) => {
    const [leaf, another] = leavesOf(source);
    return (
      leaf?.table &&
      !another &&
      lookUps.hasRow(leaf) &&
      !isRead(source) &&
      !isFiltered(source) &&
      !mentions(question, leaf.table)
    );
  };
  return isFirst && question !== '' && home === scope && scope.isGrouped && dropping.every(isIdle);
}

function isNameColumn(value: Expression): boolean {
  return originsOf(value).some(({ column }) => /name|title/i.test(column.name));
}

/** Whether a difference is one of totals, or is part of a total. */
function isAddedUp(difference: Expression): boolean {
  const isSum = (value: Expression | undefined) => isCall(value, 'sum');
  return (
    difference.operands.every((operand) => partsOf(operand).some(isSum)) ||
    namesFor(difference).some(({ parent }) => isSum(parent))
  );
}

/** Whether a count is tested for being low, or sorted to find the lowest, so that a count of zero would be kept. */
function wouldTakeZero(count: Expression): boolean {
  const { parent, scope } = count;
  if (parent?.kind !== 'comparison' || parent.left !== count) {
    const [key] = scope.order;
    return scope.limit !== undefined && key?.isDescending === false && resolved(key.expression) === resolved(count);
  }
  const bound = numberOf(parent.right[0]);
  const isCondition = [scope.where, scope.having].flatMap(conjunctsOf).includes(parent);
  return (
    isCondition &&
    !parent.isNegated &&
    bound !== undefined &&
    (/^<=?$/.test(parent.operator) || (parent.operator === '=' && bound === 0))
  );
}

/** Makes the joins keep the wanted rows. Undefined where that would take more than outer joins and moved conditions. */
function asOuterJoins(wanted: Source, dropping: Source[]): Replacement[] | undefined {
  const { scope } = wanted;
  const { sources, statement } = scope;
  const [first, ...rest] = dropping;
  const readsDropping = (condition: Expression) => sourcesIn(condition).some((source) => dropping.includes(source));
  const moved = conjunctsOf(scope.where).filter(
    (one) => readsDropping(one) && !partsOf(one).some((part) => isCall(part, 'coalesce', 'ifnull')),
  );
  const isAfter = dropping.every((source) => sources.indexOf(source) > sources.indexOf(wanted));
  const isLast = sources.at(-1) === wanted && dropping.length === sources.length - 1;
  const joined = isAfter ? dropping : [wanted];
  const holder = isAfter ? first : wanted;
  const needsNesting =
    isAfter && (rest.some(isFiltered) || moved.some((one) => sourcesIn(one).some((source) => rest.includes(source))));
  const hasCondition = joined.every(
    ({ conditions, spans }) => conditions.length > 0 && statement.word(spans.words.from) !== ',',
  );
  if (!first || !(isAfter || isLast) || needsNesting || !hasCondition || (moved.length > 0 && !holder?.spans.on))
    return undefined;

  const replacements = joined.map(({ spans }): Replacement => [spans.words, isAfter ? 'LEFT JOIN' : 'RIGHT JOIN']);
  for (const condition of moved) {
    replacements.push(
      [condition.outerSpan, '1 = 1'],
      [after(holder?.spans.on ?? condition.span), `AND ${operandSql(condition)}`],
    );
  }
  // `count(*)` would count a row that has no match as one.
  const home = homeOf(scope);
  const known = knownFrom(scope, { leaves: leavesOf(wanted), presumed: new Set() });
  const many = dropping.findLast((source) => !leavesOf(source).every(known.hasRow));
  const key = ownConditions(scope)
    .flatMap(partsOf)
    .flatMap((part) => (part.kind === 'column' && part.field && part.field.source === many ? part.field : []))[0];
  for (const { args } of home.aggregates.filter(({ name, args }) => name === 'count' && args[0]?.kind === 'row')) {
    const carried = key && carryField(key, home);
    if (carried && args[0]) replacements.push(...carried.replacements, [args[0].span, carried.sql]);
  }
  return replacements;
}
