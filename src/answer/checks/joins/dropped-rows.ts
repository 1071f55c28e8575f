import { conjunctsOf, isCall, partsOf } from '../../../sql/query/expression.ts';
import { knownFrom } from '../../../sql/query/grain.ts';
import type { Expression, Source } from '../../../sql/query/tree.ts';
import { after, carryField, operandSql, type Replacement, withCtesOf } from '../../../sql/query/write-sql.ts';
import { rowLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { counted } from '../effect.ts';
import { homeOf, isFilter, tiesOf } from '../probe-sql.ts';
import { PART_ROWS } from '../prober.ts';
import {
  fromAndWhere,
  isFiltered,
  isLookUp,
  isRowCount,
  leavesOf,
  ownConditions,
  sourcesIn,
  tableOf,
} from './sources.ts';
import { areWanted, type Loss } from './wanted-rows.ts';

/** Finds rows that a join leaves out for lack of a match, although there is a sign that they are wanted. */
export async function* droppedRows(subject: Subject): AsyncIterable<Finding> {
  for (const scope of subject.query.scopes) {
    const isPlain = scope.sources.every(({ join }) => join === 'inner' || join === 'left');
    if (scope.sources.length < 2 || !isPlain || isFilter(scope) || tiesOf(scope).length > 0) continue;
    const required = scope.sources.filter((source) => source.join === 'inner' || isMadeRequired(source));
    for (const wanted of required) {
      const loss = { wanted, dropping: droppingSources(wanted, required) };
      const [first] = loss.dropping;
      const count = first && areWanted(subject.question, loss) ? await countUnmatched(subject, loss, required) : 0;
      if (!first || !count) continue;

      const [own, other] = [tableOf(wanted), tableOf(first)];
      const lost = counted(subject.data.isQuick && count < PART_ROWS ? count : undefined, own);
      const replacements = asOuterJoins(loss);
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

const hasDefault = (condition: Expression) => partsOf(condition).some((part) => isCall(part, 'coalesce', 'ifnull'));

/** Whether a later condition undoes a LEFT JOIN, by failing for the NULLs that it gives. */
function isMadeRequired(source: Source): boolean {
  const { scope } = source;
  const later = scope.sources.filter(({ join }) => join === 'inner').flatMap(({ conditions }) => conditions);
  const mayTakeNull = (part: Expression) =>
    /^(or|case|exists|not)$/.test(part.kind) || (part.kind === 'comparison' && part.operator === 'is');
  return [...later, ...conjunctsOf(scope.where)].some(
    (condition) =>
      sourcesIn(condition).includes(source) && !hasDefault(condition) && !partsOf(condition).some(mayTakeNull),
  );
}

/** The sources whose joins may drop the wanted rows. A lookup with a condition of its own is a filter that is meant. */
function droppingSources(wanted: Source, required: Source[]): Source[] {
  const { scope } = wanted;
  const filters = new Set(
    required.filter((source) => source !== wanted && isLookUp(source, wanted) && isFiltered(source)),
  );
  // The lookups through which such a filter is reached stay too.
  for (const filter of filters) {
    const linked = ownConditions(scope)
      .map(sourcesIn)
      .filter((both) => both.includes(filter));
    const earlier = scope.sources.slice(0, scope.sources.indexOf(filter));
    for (const other of linked.flat())
      if (other !== wanted && isLookUp(other, wanted) && earlier.includes(other)) filters.add(other);
  }
  const isConstant = (source: Source) => leavesOf(source).every(knownFrom(scope, {}).hasRow) && !isFiltered(source);
  return required.filter((source) => source !== wanted && !filters.has(source) && !isConstant(source));
}

function countUnmatched(
  { data }: Subject,
  { wanted, dropping }: Loss,
  required: Source[],
): Promise<number | undefined> {
  const { scope } = wanted;
  const staying = required.filter((source) => !dropping.includes(source));
  const within = (sources: Source[]) => (condition: Expression) =>
    sourcesIn(condition).every((source) => sources.includes(source));
  const own = ownConditions(scope).filter(within(staying));
  const matching = ownConditions(scope).filter(
    (one) => within(required)(one) && !own.includes(one) && !hasDefault(one),
  );
  const unmatched = `NOT EXISTS (SELECT 1 ${fromAndWhere(dropping, matching)})`;
  const rows = `SELECT 1 AS one ${fromAndWhere(staying, own, unmatched)} LIMIT ${data.isQuick ? PART_ROWS : 1}`;
  return data.number(withCtesOf(scope, `SELECT count(*) FROM (${rows}) AS unmatched`));
}

/** Makes the joins keep the wanted rows. Undefined where that would take more than outer joins and moved conditions. */
function asOuterJoins(loss: Loss): Replacement[] | undefined {
  const { wanted, dropping } = loss;
  const { sources, statement, where } = wanted.scope;
  const reads = (some: Source[]) => (condition: Expression) =>
    sourcesIn(condition).some((source) => some.includes(source));
  const moved = conjunctsOf(where).filter((one) => reads(dropping)(one) && !hasDefault(one));
  // The dropping sources either all follow the wanted one and are joined LEFT, or all precede it, and it is joined RIGHT.
  const comesFirst = dropping.every((source) => sources.indexOf(source) > sources.indexOf(wanted));
  const comesLast = sources.at(-1) === wanted && dropping.length === sources.length - 1;
  const [first, ...rest] = comesFirst ? dropping : [wanted];
  if (!first || !(comesFirst || comesLast)) return undefined;
  const needsNesting = rest.some(isFiltered) || moved.some(reads(rest));
  const isJoined = ({ conditions, spans }: Source) => conditions.length > 0 && statement.word(spans.words.from) !== ',';
  if (needsNesting || ![first, ...rest].every(isJoined)) return undefined;
  const { on } = first.spans;
  if (moved.length > 0 && !on) return undefined;

  return [
    ...[first, ...rest].map(({ spans }): Replacement => [spans.words, comesFirst ? 'LEFT JOIN' : 'RIGHT JOIN']),
    ...moved.map(({ outerSpan }): Replacement => [outerSpan, '1 = 1']),
    ...moved.flatMap((condition): Replacement[] => (on ? [[after(on), `AND ${operandSql(condition)}`]] : [])),
    ...countingMatches(loss),
  ];
}

/** After an outer join, `count(*)` would count a row that has no match as one. */
function countingMatches({ wanted, dropping }: Loss): Replacement[] {
  const home = homeOf(wanted.scope);
  const many = dropping.findLast((source) => !isLookUp(source, wanted) && leavesOf(source)[0]?.table);
  const joinedOn = ownConditions(wanted.scope).flatMap(partsOf);
  const [key] = joinedOn.flatMap((part) =>
    part.kind === 'column' && part.field && part.field.source === many ? part.field : [],
  );
  const counts = home.aggregates.filter(isRowCount).flatMap(({ args }) => args);
  if (!key || counts.length === 0) return [];
  const { sql, replacements } = carryField(key, home);
  const ifMatched = (argument: Expression) => {
    const otherwise = isCall(argument.parent, 'sum') ? '0' : 'NULL';
    return argument.kind === 'row'
      ? sql
      : `CASE WHEN ${sql} IS NULL THEN ${otherwise} ELSE ${operandSql(argument)} END`;
  };
  return [...replacements, ...counts.map((argument): Replacement => [argument.span, ifMatched(argument)])];
}
