import { isCall, literalOf, numberOf, partsOf } from '../../sql/query/expression.ts';
import { isSameValue, keyOf, orderOf, originOf } from '../../sql/query/lineage.ts';
import type { Expression, Output, Scope, Source } from '../../sql/query/tree.ts';
import { rowLabel } from '../labels.ts';
import { aliasOf, define, essence, isRank, productOf } from './essence.ts';
import { identifiedBy, leavesOf, meaningfulName, nameOf, thingsIn, thingsOf, valuesOf } from './things.ts';
import { bare, LONG, listed, quoted, unique, type Voice, valueWords, withoutThe } from './voice.ts';
import { aggregateWords } from './words/aggregates.ts';

// What a scope gives: the columns that it shows as they are, and the figures that it works out.

const isArm = ({ reader }: Scope) => reader !== undefined && 'union' in reader;

/** Whether an output needs no sentence of its own, since it is a column, a constant, a full name or an earlier figure. */
export function isPlain({ expression }: Output, voice: Voice): boolean {
  const value = essence(expression);
  const isShort = () => /^the "[^"]*"$| full name$/.test(valueWords(value, voice));
  return (
    value.kind === 'column' ||
    (literalOf(value) !== undefined && !(isArm(voice.scope) && numberOf(value) !== undefined)) ||
    ((value.type === 'text' || isCall(value, 'coalesce')) && isShort())
  );
}

/** As in "lists the title and length of films". */
export function listingSentence(details: Output[], subject: Source, voice: Voice): string {
  const { story, scope } = voice;
  const ownNames = [nameOf(subject, story), subject.table && rowLabel(subject.table)];
  const isItself = ({ expression }: Output) =>
    ownNames.includes((subject.query && identifiedBy(expression, story)) || bare(valueWords(expression, voice)));
  const others = details.filter((output) => !isItself(output));
  const shown = detailWords(others, voice);
  const things = thingsOf(subject, voice);
  // "The number of courses" would read as a count.
  const isOwn = shown && !subject.query && !/'s |(number|count)$/.test(shown);
  const listing = isOwn ? `${shown} of ${things}` : `${things}${shown && `, showing ${shown}`}`;
  return `lists ${listing}${scope.isDistinct ? ', without repeats' : ''}`;
}

/** The columns that are shown as they are, as in "the title, the length and the customer's city". */
export function detailWords(outputs: Output[], voice: Voice): string {
  const values = outputs.map(({ expression }) => essence(expression));
  const fields = values.flatMap((value) => (value.kind === 'column' ? (value.field ?? []) : []));
  const whole = thingsIn(voice.scope).filter(
    (leaf) => leaf.table && leaf.fields.length > 3 && leaf.fields.every((field) => fields.includes(field)),
  );
  const all = whole.map((leaf) =>
    leaf === voice.subject ? 'all details' : `all the ${nameOf(leaf, voice.story)}'s details`,
  );
  const shownWords = (value: Expression) => {
    const words = valueWords(value, voice);
    const source = originOf(value)?.source;
    const isName = voice.scope.isGrouped && source?.table && words === `the ${nameOf(source, voice.story)}`;
    return isName ? `${words}'s name` : words;
  };
  const words = unique(values.filter((value) => !leavesOf(value).some((leaf) => whole.includes(leaf))).map(shownWords));
  const ownerOf = (one: string | undefined) => /^the ([^"]*'s )?/.exec(one ?? '')?.[0];
  return listed([
    ...all,
    ...words.map((one, at) => (ownerOf(one) === ownerOf(words[at - 1]) ? one.slice(ownerOf(one)?.length) : one)),
  ]);
}

/** Says how an output is worked out, and lets later sentences call it by its name. */
export function figureSentence({ name, alias, expression }: Output, voice: Voice, isLast: boolean): string[] {
  const { story, scope } = voice;
  const value = essence(expression);
  if (literalOf(value))
    return [`puts ${valueWords(value, voice)} in column ${valuesOf(scope).indexOf(expression) + 1}`];
  if (story.names.has(keyOf(value))) return [];
  const noun = valueWords(value, voice);
  const { above, below, times } = productOf(value, voice);
  const [factor, another] = above;
  const core = factor && !another && below.length === 0 && times === 1 ? essence(factor) : undefined;
  const own =
    core?.kind === 'call' && core.isAggregate && !core.window && !story.names.has(keyOf(core))
      ? aggregateWords(core, voice)
      : undefined;
  // What follows the aggregate itself is a change of unit, such as from cents.
  const unit = own && core !== value ? /, (converted|divided) [^,]*(,\d+)*$/.exec(noun)?.[0] : '';
  const action =
    own && unit !== undefined
      ? `${unit.includes('cents') ? own.action.replaceAll(' in cents', '') : own.action}${unit}`
      : `works out ${noun}`;
  const heading = alias ? name : aliasOf(expression);
  // Even a cryptic heading is better than saying long words twice.
  const sorted = orderOf(scope).map((key) => key.expression);
  const later = [...scope.groups, ...sorted, ...(scope.having ? partsOf(scope.having) : [])];
  const isRepeated = isLast && noun.length > LONG && later.some((part) => isSameValue(part, expression));
  const given = meaningfulName(heading) ?? (isRepeated ? heading : undefined);
  // A rank with no name is there to filter by, and is told where that happens.
  if (!given && !isLast && isRank(value)) return [];
  const wanted = given ?? (isLast || isArm(scope) ? undefined : fallbackName(value, noun));
  if (!wanted) return [action];
  const defined = define(value, wanted, voice, isLast);
  if (value.kind === 'case' && noun.includes(', and otherwise ')) return [`sets ${quoted(defined)} to ${noun}`];
  const counted = /^counts (?:different |those )?(.*?)(?: \(.*)?$/.exec(action)?.[1];
  return [counted === defined ? action : `${action}, as ${quoted(defined)}`];
}

/** A name for a figure of an earlier step that has no useful one. It is the start of its words, as in "total amount". */
function fallbackName(value: Expression, noun: string): string {
  const [start] =
    /^(number of )?[^,("]+?(?= (of|across|whose|that|among|with\w*) |,| \(|$)/.exec(withoutThe(noun)) ?? [];
  return start && value.kind === 'call' ? start : 'figure';
}
