import { plural } from '../../core/inflect.ts';
import { remembered } from '../../core/remembered.ts';
import { entityOf, identityOf, isNamedAsId, referenceOf } from '../../sql/keys.ts';
import { isCall, isNull } from '../../sql/query/expression.ts';
import { type Condition, equalSides, grainOf, knownFrom, pathTo, requiredOf, rowsOf } from '../../sql/query/grain.ts';
import {
  fieldsOf,
  inlined,
  isSameValue,
  type Origin,
  originOf,
  unwrapped,
  wrappedBy,
} from '../../sql/query/lineage.ts';
import { expressionsOf, isOptional, isWithin, scopesIn } from '../../sql/query/scope.ts';
import { timeFormOf } from '../../sql/query/times.ts';
import type { Expression, Scope, Source } from '../../sql/query/tree.ts';
import { isKeyColumn, type Schema, sameTable, type Table } from '../../sql/schema.ts';
import { columnLabel, rowLabel, spokenName } from '../labels.ts';
import { isBlankTest } from './essence.ts';
import { madeSeriesOf, seriesOf } from './series.ts';
import { ordinal, type Story, unique, type Voice } from './voice.ts';

// The things that a query reads: what each is called, how they are linked, and which of them a figure is about.

/** One side of a link. */
export interface End {
  value: Expression;
  leaf: Source;
  origin?: Origin;
}

/** A condition that a value of one leaf equals a value of another. */
export interface Link {
  condition: Condition;
  /** If it follows a key, `from` refers to `to`. */
  from: End;
  to: End;
  followsKey: boolean;
  /** It follows a key, or it matches one thing with a summary or a table of pairs that is about the same thing. */
  isObvious: boolean;
}

export const leavesOf = (value: Expression): Source[] => unique(fieldsOf(value).map(({ source }) => source));

export const valuesOf = ({ outputs }: Scope): Expression[] => outputs.map(({ expression }) => expression);

export const hasWindow = (scope: Scope): boolean =>
  expressionsOf(scope).some((part) => part.kind === 'call' && part.window);

/** Whether a column is the ID of its own table's rows. */
export const isOwnId = (origin: Origin | undefined): boolean =>
  origin !== undefined && identityOf(origin.table) === origin.column;

export const touches = ({ from, to }: Link, leaf: Source): boolean => from.leaf === leaf || to.leaf === leaf;

export function linkOf(condition: Condition, schema: Schema): Link | undefined {
  const [a, b] = (equalSides(inlined(condition.expression))[0] ?? []).map((value): End | undefined => {
    const [leaf, another] = leavesOf(value);
    return leaf && !another ? { value, leaf, origin: originOf(value) } : undefined;
  });
  if (!a || !b || a.leaf === b.leaf) return undefined;
  const refers = (from: End, to: End) =>
    from.origin && to.origin && referenceOf(schema, from.origin)?.column === to.origin.column;
  const [from, to] = refers(b, a) ? [b, a] : [a, b];
  const followsKey = Boolean(refers(from, to));
  const [entity, other] = [a, b].map(({ origin }) => origin && entityOf(schema, origin));
  const isAboutIt = ({ leaf }: End) =>
    leaf.query || (leaf.table && isPairing(leaf.table) && a.leaf.table !== b.leaf.table);
  const isObvious = followsKey || (entity !== undefined && entity === other && [a, b].some(isAboutIt));
  return { condition, from, to, followsKey, isObvious };
}

const knownLinks = new WeakMap<Scope, Link[]>();

export function linksOf(scope: Scope, schema: Schema): Link[] {
  function find(): Link[] {
    const links = rowsOf(scope).conditions.flatMap((condition) => linkOf(condition, schema) ?? []);
    // A second column that must point to the same row is a condition in its own right.
    const isSecond = ({ from, to }: Link, at: number) =>
      links.slice(0, at).some((other) => other.from.leaf === from.leaf && isSameValue(other.to.value, to.value));
    return links.map((link, at) => (isSecond(link, at) ? { ...link, isObvious: false } : link));
  }
  return remembered(find, knownLinks)(scope);
}

/** A nested query with one row of constants or totals changes no other row, so nothing is said of how it is matched. */
export function isSingleRow({ query }: Source): boolean {
  const scope = query && unwrapped(query);
  const isConstant =
    scope?.sources.length === 0 &&
    !scope.outputs.some(({ expression }) => seriesOf(expression) || isCall(expression, 'unnest'));
  return scope?.kind === 'select' && (isConstant || (scope.isGrouped && scope.groups.length === 0));
}

/** The leaves whose rows a scope combines. */
export const thingsIn = (scope: Scope): Source[] => rowsOf(scope).leaves.filter((leaf) => !isSingleRow(leaf));

export const mayBeMissing = (leaf: Source, scope: Scope): boolean => pathTo(leaf, scope).some(isOptional);

/** The outermost scope that has a source among its leaves. */
function homeOf({ scope }: Source): Scope {
  const above = scope.reader && 'source' in scope.reader ? scope.reader.source : undefined;
  return above && wrappedBy(above) && !/semi|anti/.test(above.join) ? homeOf(above) : scope;
}

/** The column by which another leaf of a scope refers to this one. */
export const keyTo = (leaf: Source, scope: Scope, { schema }: Story): End | undefined =>
  linksOf(scope, schema).find(({ to, followsKey }) => followsKey && to.leaf === leaf)?.from;

/** A table that is reached through a column such as `support_rep_id` is called after that column. */
function roleOf(leaf: Source, story: Story): string {
  const { table, query, call, cte } = leaf;
  if (query) return story.tell(query).row;
  const series = call && seriesOf(call);
  if (series) return series.unit;
  if (!table) return cte ? 'earlier find' : 'item';
  const own = rowLabel(table);
  const via = keyTo(leaf, homeOf(leaf), story)?.origin;
  if (!via) return own;
  const role = columnLabel(via).replace(/ (ID|key|code)$/, '');
  const keys = via.table.columns.filter((column) => referenceOf(story.schema, { ...via, column })?.table === table);
  const hasRivals = via.table === table || keys.length > 1;
  const isLookedUp = thingsIn(homeOf(leaf))[0] !== leaf && isNamedAsId(via.column);
  if (own.includes(role) || role === 'ID' || !(hasRivals || isLookedUp)) return own;

  return / (to|by|of)$/.test(role) ? `"${role}" ${own}` : role;
}

const knownNames = new WeakMap<Story, Map<Source, string>>();

/** What one row of a leaf is called. Two tables of one scope never get the same name. */
export function nameOf(leaf: Source, story: Story): string {
  const find = () => {
    const role = roleOf(leaf, story);
    const { leaves } = rowsOf(homeOf(leaf));
    const isRival = (other: Source) =>
      other.table === leaf.table && other.query?.span.from === leaf.query?.span.from && roleOf(other, story) === role;
    const place = leaves.slice(0, Math.max(leaves.indexOf(leaf), 0)).filter(isRival).length;
    return place === 0 ? role : `${place === 1 ? 'other' : ordinal(place + 1)} ${role}`;
  };
  return remembered(find, remembered(() => new Map<Source, string>(), knownNames)(story))(leaf);
}

/** What several rows of a leaf are called. Those of an earlier step are "those customers". */
export function thingsOf(leaf: Source | undefined, { story, scope }: Voice): string {
  if (!leaf) return 'results';
  const many = plural(nameOf(leaf, story));
  const things = thingsIn(scope);
  // A table that is only looked up for the rows of an earlier step has just those rows.
  const from = keyTo(leaf, scope, story)?.leaf;
  const earlier = !leaf.query && from && from === things[0] && !mayBeMissing(from, scope) ? from : leaf;
  const query = earlier.query;
  if (!query) return many;
  const step = story.tell(query);
  // A subquery may get a step of its own, which would come between "those" and what it points to.
  const isInTheWay = (inner: Scope) => inner.reader && 'subquery' in inner.reader && !isWithin(inner, query);
  const isOnlyStep =
    things.every((other) => !other.query || other === earlier) &&
    step === story.steps.at(-1) &&
    !scopesIn(scope).some(isInTheWay);
  return isOnlyStep ? `those ${many.replace(/^combinations of .*/, 'results')}` : `the ${many} from ${step.title}`;
}

/** Whether a column is what its table's rows are known by, as `category.name` and `country.country` are. */
export function isNameColumn(origin: Origin): boolean {
  const label = columnLabel(origin);
  const own = rowLabel(origin.table);
  const rest = label.replace(/ ?name$/, '');
  return label === own || (rest !== label && own.endsWith(rest));
}

/** The thing that a value identifies, such as "customer" for `orders.customer_id`. */
export function identifiedBy(value: Expression, story: Story): string | undefined {
  const origin = originOf(value);
  if (!origin) return undefined;
  if (isOwnId(origin)) return nameOf(origin.source, story);
  const entity = entityOf(story.schema, origin);
  const role = columnLabel(origin).replace(/ ID$/, '');
  return entity && (rowLabel(entity).includes(role) || role === 'ID' ? rowLabel(entity) : role);
}

function isPairing(table: Table): boolean {
  const hasData = table.columns.some((column) => !isKeyColumn(table, column) && !/date|time/i.test(column.type));
  return !hasData && table.foreignKeys.length === 2 && table.primaryKey.length !== 1;
}

/** The leaves that a table of pairs links, as a table of film and category ids does. Empty for any other leaf. */
export function pairedBy({ table }: Source, scope: Scope): Source[] {
  if (!table || !isPairing(table)) return [];
  return thingsIn(scope).filter((leaf) =>
    table.foreignKeys.some(({ target }) => leaf.table && sameTable(target, leaf.table)),
  );
}

function isFilteredByName(leaf: Source, scope: Scope): boolean {
  const tested = requiredOf(scope).flatMap((test) => (test.kind === 'comparison' ? (originOf(test.left) ?? []) : []));
  return tested.some((origin) => origin.source === leaf && isNameColumn(origin));
}

/** The leaves for each of whose rows a row of `leaves` comes up again within a group. */
export function repeatersOf(leaves: Source[], scope: Scope): Source[] {
  if (thingsIn(scope).every((leaf) => leaves.includes(leaf))) return [];
  const known = knownFrom(scope, { leaves, values: scope.groups, presumed: new Set() });
  // A list of dates has each of them once, so a group for one date has one row of it.
  const isOneItem = (leaf: Source) => {
    const [field, another] = leaf.fields;
    if (!field || another || (leaf.query && !madeSeriesOf(unwrapped(leaf.query)))) return false;
    const unit = leaf.call && seriesOf(leaf.call)?.unit;
    const isOwn = (group: Expression) =>
      unit !== undefined && timeFormOf(group)?.unit === unit && leavesOf(group).includes(leaf);
    return known.hasField(field) || scope.groups.some(isOwn);
  };
  const open = thingsIn(scope).filter((leaf) => !known.hasRow(leaf) && !absenceTestOf(leaf, scope) && !isOneItem(leaf));
  const finest = grainOf(scope).filter((leaf) => open.includes(leaf));
  const named = finest.map((leaf) => pairedBy(leaf, scope).find((other) => open.includes(other)) ?? leaf);
  return named.length > 0 ? unique(named) : open.slice(0, 1);
}

/** Of some leaves, the one whose row fixes the rows of the others, or else the first. */
export function finestOf(leaves: Source[], scope: Scope): Source | undefined {
  const own = leaves.filter((leaf) => thingsIn(scope).includes(leaf));
  const fixesAll = (leaf: Source) => own.every(knownFrom(scope, { leaves: [leaf], presumed: new Set() }).hasRow);
  return (own.length > 1 ? own.find(fixesAll) : undefined) ?? own[0];
}

/** What `count(*)` counts. Where that is a table of pairs, such as films and their categories, it is one of the two. */
export function countedIn(scope: Scope): Source | undefined {
  const things = thingsIn(scope);
  if (things.length < 2) return things[0];
  const grouped = scope.groups.flatMap(leavesOf);
  const grain = grainOf(scope).filter((leaf) => things.includes(leaf));
  const finest = grain.find((leaf) => !grouped.includes(leaf)) ?? grain[0];
  const { hasField } = knownFrom(scope, { values: scope.groups });
  const paired = finest ? pairedBy(finest, scope) : [];
  return paired.find((leaf) => !leaf.fields.some(hasField) && !isFilteredByName(leaf, scope)) ?? finest;
}

/** An alias in plain words, unless it means nothing to a reader, as `n` and `col1` do. */
export function meaningfulName(alias: string | undefined): string | undefined {
  const name = spokenName(alias ?? '');
  const isCryptic =
    /^([a-z]{0,2}\d*|(col|column|val|tmp|temp|rnk|row number|expr) ?\d*)$/.test(name) || /[()*]/.test(name);
  return isCryptic ? undefined : name;
}

/** Whether a condition fails for a row in which all of a leaf's columns are blank. */
export function needsMatch(written: Expression, leaf: Source): boolean {
  const value = inlined(written);
  const needs = (part: Expression) => needsMatch(part, leaf);
  if (value.kind === 'column') return value.field?.source === leaf;
  if (value.kind === 'or') return value.operands.every(needs);
  const test = value.kind === 'not' ? value.operands[0] : value;
  if (test?.kind === 'comparison' && test.operator === 'is')
    return (test.isNegated !== (test !== value)) === isNull(test.right[0]) && needs(test.left);
  return value.kind !== 'case' && !isCall(value, 'coalesce', 'ifnull', 'nvl', 'concat') && value.operands.some(needs);
}

/** Whether an outer join keeps rows that lack this leaf, and no condition then drops them again. */
export function isKeptUnmatched(leaf: Source, scope: Scope): boolean {
  return mayBeMissing(leaf, scope) && !requiredOf(scope).some((condition) => needsMatch(condition, leaf));
}

/** The `b.id IS NULL` that keeps only the rows for which an outer join found no match. */
export function absenceTestOf(leaf: Source, scope: Scope): Expression | undefined {
  if (!mayBeMissing(leaf, scope)) return undefined;
  return requiredOf(scope).find((test) => {
    if (!isBlankTest(test) || test.isNegated) return false;
    const origin = originOf(test.left);
    const isMatched = rowsOf(scope).conditions.some(
      ({ expression, matching }) => matching && equalSides(expression).some(([side]) => isSameValue(side, test.left)),
    );
    return needsMatch(test.left, leaf) && (isMatched || origin?.column.notNull || isOwnId(origin));
  });
}
