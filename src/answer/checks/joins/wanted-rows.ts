import {
  conjunctsOf,
  isCall,
  isNumeric,
  isOperation,
  literalOf,
  numberOf,
  partsOf,
} from '../../../sql/query/expression.ts';
import { knownFrom, pathTo } from '../../../sql/query/grain.ts';
import { fieldsOf, mayBeNull, namesFor, orderOf, originsOf, resolved } from '../../../sql/query/lineage.ts';
import { clauseExpressions, expressionsOf } from '../../../sql/query/scope.ts';
import type { Expression, Source } from '../../../sql/query/tree.ts';
import { homeOf } from '../probe-sql.ts';
import { mentions, nounOf, nounPhrase } from '../wording.ts';
import { isFiltered, isLookUp, leavesOf, sourcesIn, tableOf } from './sources.ts';

// Most inner joins are meant to leave out the rows that have no match. These are the signs that one is not.

/** A source whose rows are left out unless they have a match in some others of the same scope. */
export interface Loss {
  wanted: Source;
  dropping: Source[];
}

export function areWanted(question: string, loss: Loss): boolean {
  const isFirst = loss.wanted === loss.wanted.scope.sources[0];
  return (
    asksForUnmatched(question, loss) ||
    asksForAll(question, loss) ||
    looksForLowCounts(loss) ||
    (isFirst && (undoesLeftJoin(loss) || allowsForNoMatch(loss) || joinsForNothing(question, loss)))
  );
}

const INCLUDES = String.raw`\b(includ\w+|counting|even)\b[^.?;]{0,40}`;
const ASKS_FOR_UNMATCHED = new RegExp(
  [
    String.raw`${INCLUDES}(\b(no|not|none|nothing|nobody|without|never|zeros?|0|empty|unassigned)\b|n['’]t\b)`,
    String.raw`\b(keep\w*|show\w*|with) (the )?(zeros|empty)\b`,
    String.raw`\b((add|sum)s? up to|ties? out|reconciles?)\b`,
    String.raw`\b(zeros?|0) (if|for|where|when)\b`,
    String.raw`\b(whether or not|regardless of whether|if any|if there is one|if they have (one|any))\b`,
  ].join('|'),
  'i',
);

/** "Including those with none" is about what gets a figure each, or else about the rows whose lookups may fail. */
function asksForUnmatched(question: string, loss: Loss): boolean {
  const { wanted, dropping } = loss;
  if (!ASKS_FOR_UNMATCHED.test(question)) return false;
  const isListed = !homeOf(wanted.scope).isGrouped && wanted === wanted.scope.sources[0];
  return hasFigureEach(loss) || isListed || dropping.every((source) => isLookUp(source, wanted));
}

const RESTRICTS =
  /^(who|whose|that|which|where|with|having|we|they|\w{2,}ed|made|sold|bought|held|written|have|has|had)$/;
const LISTS = /^(please )?(list|show( me)?|give me|get|name|for|(i|we) (need|want)) $/i;

/** "Every customer" asks for all of them, and "every customer who…" does not. */
function asksForAll(question: string, loss: Loss): boolean {
  const { wanted, dropping } = loss;
  const { sources } = wanted.scope;
  const table = leavesOf(wanted)[0]?.table;
  const nouns = sources.flatMap((source) => tableOf(source) ?? []).map(nounOf);
  return [...question.matchAll(/\b(?:every|all)(?: of)?(?: (?:the|our|my))? (?=(.*))/gis)].some(
    ({ 1: rest = '', index }) => {
      const { words, next } = nounPhrase(rest);
      const before = question.slice(0, index);
      // "List all staff" means the first table, whatever that is called.
      const isOtherNoun =
        LISTS.test(before) &&
        wanted === sources[0] &&
        (hasFigureEach(loss) || !homeOf(wanted.scope).isGrouped) &&
        !nouns.some((noun) => words.includes(noun));
      if (!table || RESTRICTS.test(next) || !(words.at(-1) === nounOf(table) || isOtherNoun)) return false;
      if (hasFigureEach(loss)) return !homeOf(wanted.scope).having;
      // Otherwise a condition on the other side picks among the rows, and "the scores of all players" is about scores.
      const isOwner = /\bof $/i.test(before) && !dropping.every((source) => isLookUp(source, wanted));
      return !isOwner && dropping.every((source) => leavesOf(source)[0]?.table && !isFiltered(source));
    },
  );
}

/** Whether a value comes from these sources and no others. */
function isFrom(sources: Source[], value: Expression | undefined): boolean {
  const fields = value ? fieldsOf(value) : [];
  return (
    fields.length > 0 &&
    fields.every((field) => sources.some((source) => pathTo(field.source, source.scope)[0] === source))
  );
}

function isName(value: Expression): boolean {
  return originsOf(value).some(({ column }) => /name|title/i.test(column.name));
}

/** Whether the rows are grouped by the wanted ones, by their key or by their name. */
function hasFigureEach({ wanted, dropping }: Loss): boolean {
  const home = homeOf(wanted.scope);
  const own = home.groups.filter((group) => isFrom([wanted], group));
  const known = knownFrom(home, { values: own, presumed: new Set() });
  const isNamed = own.some(isName);
  const isSpine = own.length > 0 && !tableOf(wanted);
  return (
    own.length > 0 &&
    (isNamed || isSpine || leavesOf(wanted).every(known.hasRow)) &&
    !home.groups.some((group) => isFrom(dropping, group))
  );
}

/** The query says LEFT JOIN and gives each row a figure, but a condition then drops the rows that have no match. */
function undoesLeftJoin(loss: Loss): boolean {
  const home = homeOf(loss.wanted.scope);
  const keepsOnlyHigh = home.having || (home.limit && orderOf(home)[0]?.isDescending);
  return loss.dropping.some(({ join }) => join === 'left') && hasFigureEach(loss) && !keepsOnlyHigh;
}

function expressionsAround({ wanted: { scope } }: Loss): Expression[] {
  return [...new Set([scope, homeOf(scope)])].flatMap(expressionsOf);
}

/** The query gives a joined total or name a default, or takes the other side's amounts off its own, as for refunds. */
function allowsForNoMatch(loss: Loss): boolean {
  const { wanted, dropping } = loss;
  const isSum = (value: Expression | undefined) => isCall(value, 'sum');
  return expressionsAround(loss).some((part) => {
    const [first, second] = part.operands;
    if (isCall(part, 'coalesce', 'ifnull')) {
      const isTotalOrLabel = first && (isCall(resolved(first), 'count', 'sum') || isName(first) || !mayBeNull(first));
      return first?.kind === 'column' && isFrom(dropping, first) && isTotalOrLabel && literalOf(second);
    }
    if (!isOperation(part, '-') || !isNumeric(part.type) || !isFrom([wanted], first) || !isFrom(dropping, second))
      return false;
    return (
      part.operands.every((operand) => partsOf(operand).some(isSum)) ||
      namesFor(part).some(({ parent }) => isSum(parent))
    );
  });
}

/** The query tests a count for being low, or sorts to find the lowest, and so would keep a count of zero. */
function looksForLowCounts(loss: Loss): boolean {
  const { wanted, dropping } = loss;
  const own = hasFigureEach(loss) ? homeOf(wanted.scope).aggregates : [];
  const joined =
    wanted === wanted.scope.sources[0]
      ? expressionsAround(loss).filter((part) => part.kind === 'column' && isFrom(dropping, part))
      : [];
  const counts = [...own, ...joined].filter((value) => isCall(resolved(value), 'count'));
  return counts.flatMap(namesFor).some((count) => isRequiredToBeLow(count) || isRankedFromLowest(count));
}

/** As in `WHERE orders < 3` or `HAVING count(*) = 0`. */
function isRequiredToBeLow(count: Expression): boolean {
  const { parent, scope } = count;
  if (parent?.kind !== 'comparison' || parent.left !== count || parent.isNegated) return false;
  const bound = numberOf(parent.right[0]);
  const takesZero = parent.operator === '=' ? bound === 0 : /^<=?$/.test(parent.operator) && bound !== undefined;
  return takesZero && [scope.where, scope.having].flatMap(conjunctsOf).includes(parent);
}

function isRankedFromLowest(count: Expression): boolean {
  const { limit, order } = count.scope;
  const [key] = order;
  return limit !== undefined && key?.isDescending === false && resolved(key.expression) === resolved(count);
}

/** A total is joined to lookups that neither the query nor the question uses, so that they only lose rows. */
function joinsForNothing(question: string, { wanted, dropping }: Loss): boolean {
  const { scope } = wanted;
  const isRead = (source: Source) =>
    clauseExpressions(scope).some((one) => !source.conditions.includes(one) && sourcesIn(one).includes(source));
  const isIdle = (source: Source) => {
    const table = tableOf(source);
    return table && isLookUp(source, wanted) && !isRead(source) && !isFiltered(source) && !mentions(question, table);
  };
  return question !== '' && scope.isGrouped && dropping.every(isIdle);
}
