import { isCall, literalOf } from '../../sql/query/expression.ts';
import { keyOf, originOf } from '../../sql/query/lineage.ts';
import type { Expression, Output, Source } from '../../sql/query/tree.ts';
import { rowLabel } from '../labels.ts';
import { aliasOf, define, essence, productOf } from './essence.ts';
import { identifiedBy, leavesOf, meaningfulName, nameOf, thingsIn, thingsOf } from './things.ts';
import { bare, listed, quoted, unique, type Voice, valueWords, withoutThe } from './voice.ts';
import { aggregateWords } from './words/aggregates.ts';

// What a scope gives: the columns that it shows as they are, and the figures that it works out.

/** Whether an output needs no sentence of its own, since it is a column, a constant, a full name or an earlier figure. */
export function isPlain({ expression }: Output, voice: Voice): boolean {
  const value = essence(expression);
  const isShort = () => /^the "[^"]*"$| full name$/.test(valueWords(value, voice));
  return (
    value.kind === 'column' ||
    literalOf(value) !== undefined ||
    ((value.type === 'text' || isCall(value, 'coalesce')) && isShort())
  );
}

/** As in "lists the title and length of films". */
export function listingSentence(details: Output[], subject: Source, voice: Voice): string {
  const { story, scope } = voice;
  const ownNames = [nameOf(subject, story), subject.table && rowLabel(subject.table)];
  const isItself = ({ expression }: Output) =>
    ownNames.includes((subject.query && identifiedBy(expression, story)) || bare(valueWords(expression, voice)));
  const shown = detailWords(
    details.filter((output) => !isItself(output)),
    voice,
  );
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
  const { story } = voice;
  const value = essence(expression);
  if (story.names.has(keyOf(value))) return [];
  const noun = valueWords(value, voice);
  const {
    above: [factor, another],
    below,
    times,
  } = productOf(value, voice);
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
  const isArm = voice.scope.reader !== undefined && 'union' in voice.scope.reader;
  const given = meaningfulName(alias ? name : aliasOf(expression));
  // A rank with no name is there to filter by, and is told where that happens.
  if (!given && !isLast && isCall(value, 'row_number', 'rank', 'dense_rank')) return [];
  const wanted = given ?? (isLast || isArm ? undefined : fallbackName(value, noun));
  if (!wanted) return [action];
  const defined = define(value, wanted, voice);
  if (value.kind === 'case' && noun.includes(', and otherwise ')) return [`sets ${quoted(defined)} to ${noun}`];
  return [
    /^counts (different |those )?(.*?)( \(.*)?$/.exec(action)?.[2] === defined
      ? action
      : `${action}, as ${quoted(defined)}`,
  ];
}

/** A name for a figure of an earlier step that has no useful one. It is the start of its words, as in "total amount". */
function fallbackName(value: Expression, noun: string): string {
  const [start] =
    /^(number of )?[^,("]+?(?= (of|across|whose|that|among|with\w*) |,| \(|$)/.exec(withoutThe(noun)) ?? [];
  return start && value.kind === 'call' ? start : 'figure';
}
