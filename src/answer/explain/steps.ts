import { plural } from '../../core/inflect.ts';
import { conjunctsOf, literalOf, textOf } from '../../sql/query/expression.ts';
import { outerFieldsOf, rowsOf } from '../../sql/query/grain.ts';
import { isSameValue, keyOf, orderOf, unwrapped } from '../../sql/query/lineage.ts';
import { timeFormOf } from '../../sql/query/times.ts';
import type { Expression, Output, Scope, Source } from '../../sql/query/tree.ts';
import { essence } from './essence.ts';
import { laterSentences, rowSentences } from './filters.ts';
import { detailWords, figureSentence, isPlain, listingSentence } from './outputs.ts';
import { madeSeriesOf, seriesWords } from './series.ts';
import {
  finestOf,
  hasWindow,
  identifiedBy,
  isKeptUnmatched,
  isSingleRow,
  leavesOf,
  nameOf,
  repeatersOf,
  thingsIn,
  thingsOf,
  valuesOf,
} from './things.ts';
import {
  LONG,
  listed,
  ordinal,
  quoted,
  relative,
  type Step,
  type Story,
  Unexplainable,
  unique,
  type Voice,
  valueWords,
} from './voice.ts';
import { subjectOfAggregate } from './words/aggregates.ts';
import { arrangementOf, firstOfEach, groupLabels } from './words/ranking.ts';

type Told = Omit<Step, 'title' | 'place'>;

/** Gives a nested query a step of its own, unless an earlier step already says the same. */
export function tellNested(query: Scope, story: Story): Step {
  const scope = unwrapped(query);
  const known = story.told.get(scope);
  if (known) return known;
  const told = tell(scope, story, false);
  const [place, words] = [`${scope.span.from}-${scope.span.to}`, told.sentences.join()];
  // "Those" means something else in each step, so equal words that have it prove nothing.
  const same = story.steps.find(
    (step) => step.place === place || (step.sentences.join() === words && !/(?<!and )those /.test(words)),
  );
  const step = { ...told, place, title: same?.title ?? `the ${ordinal(story.steps.length + 1)} step` };
  if (!same) story.steps.push(step);
  story.told.set(scope, step);
  return step;
}

/** What a scope does, in sentences without their capitals and full stops. `isLast` is set for the whole query. */
export function tell(scope: Scope, story: Story, isLast: boolean): Told {
  const { leaves } = rowsOf(scope);
  const isUnknown = ({ table, query, call, cte, modifier, hasUnknownFields }: Source) =>
    !(table || query || call || cte) || (modifier && hasUnknownFields);
  if (scope.kind === 'unknown' || leaves.some(isUnknown)) throw new Unexplainable();
  for (const leaf of leaves) {
    const { query } = leaf;
    if (query && !(isSingleRow(leaf) && unwrapped(query).sources.length === 0)) story.tell(query);
  }
  const voice: Voice = { story, scope, subject: subjectOf(scope), definitions: [] };
  const [only] = scope.outputs;
  const series = madeSeriesOf(scope);
  if (series && only) {
    const sentences = [`lists ${seriesWords(series, voice)}`];
    story.names.set(keyOf(essence(only.expression)), `the ${series.unit}`);
    return { sentences, filters: [], row: series.unit };
  }
  if (scope.kind === 'select') return tellSelect(voice, isLast);
  const sentences =
    scope.kind === 'union'
      ? unionSentences(voice)
      : [`takes a fixed list: ${scope.outputs.map(({ expression }) => valueWords(expression, voice)).join('; with ')}`];
  return { sentences: [...sentences, ...sortingSentences(voice, isLast)], filters: [], row: 'entry' };
}

/** The leaf that a scope's sentences are about: what it counts or adds up, or else what it lists. */
function subjectOf(scope: Scope): Source | undefined {
  const [aggregate] = scope.aggregates;
  const listedLeaves = unique(valuesOf(scope).flatMap(leavesOf));
  const isSure = (leaf: Source | undefined) => leaf && !isKeptUnmatched(leaf, scope);
  const subject = aggregate ? subjectOfAggregate(aggregate) : finestOf(listedLeaves.filter(isSure), scope);
  return isSure(subject) ? subject : (thingsIn(scope).find(isSure) ?? thingsIn(scope)[0]);
}

/** What a scope groups by. DISTINCT comes to the same, except where a plain list with no repeats reads better. */
function groupsOf(voice: Voice, isLast: boolean): Expression[] {
  const { scope } = voice;
  if (!scope.isDistinct || scope.isGrouped) return scope.groups;
  const isList = hasWindow(scope) || (isLast && scope.outputs.some((output) => isPlain(output, voice)));
  return isList ? [] : valuesOf(scope);
}

function tellSelect(voice: Voice, isLast: boolean): Told {
  const { scope, story, subject } = voice;
  const groups = groupsOf(voice, isLast);
  const isGroup = ({ expression }: Output) => groups.some((group) => isSameValue(essence(group), essence(expression)));
  const isShortGroup = (output: Output) =>
    isGroup(output) && valueWords(essence(output.expression), voice).length <= LONG;
  const plain = scope.outputs.filter((output) => isPlain(output, voice));
  const details = plain.filter(({ expression }) => !literalOf(essence(expression)));
  const figures = scope.outputs.filter((output) => !plain.includes(output) && !isShortGroup(output));
  const opening = figures.flatMap((output) => figureSentence(output, voice, isLast));
  const labels = groupLabels(groups, voice);
  const isCounted = scope.aggregates.some((aggregate) => subjectOfAggregate(aggregate) === subject);
  const { before, after } = rowSentences(voice, isCounted ? 'counts' : 'includes');
  const narrowing = narrowingSentences(labels, voice);
  const things = thingsOf(subject, voice);

  /** The sentence that says what one row of the result is, if the opening does not. */
  let rows: string | undefined;
  if (scope.isGrouped || groups.length > 0) {
    const isSaid = (output: Output) =>
      isGroup(output) &&
      (identifiedBy(output.expression, story) || labels.includes(groupLabels([output.expression], voice)[0] ?? ''));
    const unsaid = details.filter((output) => isLast && !isSaid(output));
    const extra = detailWords(unsaid, voice);
    const each = `${listed(labels)}${extra && ` (showing ${extra})`}${scope.hasSubtotals ? ', plus rows for the totals' : ''}`;
    const isCut = scope.having || scope.limit;
    if (labels.length === 0) opening.push(...(extra ? [`shows ${extra} from just one of them`] : []));
    else if (opening.length === 0)
      opening.push(isCut ? `groups ${things} by ${each}` : `lists each different ${each} among ${things}`);
    else if (isLast || scope.hasSubtotals) rows = `gives one row for each ${each}`;
    else opening[0] = `for each ${each}, ${opening[0]}`;
  } else if (subject) {
    opening.unshift(listingSentence(details, subject, voice));
    const repeaters = scope.isDistinct || after.length + narrowing.length > 0 ? [] : repeatersOf([subject], scope);
    if (repeaters.length > 0)
      rows = `gives a row for every matching ${listed(repeaters.map((leaf) => nameOf(leaf, story)))}`;
  } else if (plain.length > 0) {
    opening.unshift(`gives ${listed(plain.map(({ expression }) => valueWords(expression, voice)))}`);
  }
  const ending =
    rows && narrowing.length === 0
      ? sortingSentences(voice, isLast, rows)
      : [...(rows ? [rows] : []), ...narrowing, ...sortingSentences(voice, isLast)];
  const [first = `summarises ${things}`, ...others] = opening;
  if (!isLast) nameTimeGroups(groups, story);
  const sentences = [leadingWords(voice) + first, ...others, ...voice.definitions, ...before, ...after, ...ending];
  return { sentences, filters: before, row: rowOf(voice), subject };
}

/** What comes before a step's first verb: the row of an enclosing query that it runs for, and any fixed label. */
function leadingWords(voice: Voice): string {
  const { scope, story, subject } = voice;
  const owners = unique(outerFieldsOf(scope).map(({ source }) => nameOf(source, story)));
  const labels = subject ? scope.outputs.flatMap(({ expression }) => textOf(essence(expression)) ?? []) : [];
  return `${owners.length > 0 ? `for each ${listed(owners)} in turn, ` : ''}${labels.length > 0 ? `under ${listed(labels.map(quoted))}, ` : ''}`;
}

/** HAVING, QUALIFY and DISTINCT ON drop rows once their figures are known. `labels` are those of the groups. */
function narrowingSentences(labels: string[], voice: Voice): string[] {
  const { having, qualify, distinctOn, groups, isDistinct, isGrouped } = voice.scope;
  const [label, another] = labels;
  const isThing = label && !another && groups.some((group) => identifiedBy(group, voice.story));
  const kept = isThing ? plural(label) : label ? 'those' : 'a result';
  const order = orderOf(voice.scope).filter((key) => !distinctOn.some((one) => isSameValue(one, key.expression)));
  return [
    ...(having ? [`keeps only ${kept} ${relative([having], voice)}`] : []),
    ...laterSentences(conjunctsOf(qualify), voice),
    ...(distinctOn.length > 0 ? [firstOfEach({ partition: distinctOn, order }, 1, voice)] : []),
    ...(isDistinct && isGrouped ? ['drops repeated rows'] : []),
  ];
}

/** Lets later steps call the month of a date just "the month". */
function nameTimeGroups(groups: Expression[], { names }: Story): void {
  for (const [unit, [group, another]] of Map.groupBy(groups, (one) => timeFormOf(one)?.unit)) {
    const key = group && keyOf(essence(group));
    if (unit && key !== undefined && !another && !names.has(key)) names.set(key, `the ${unit}`);
  }
}

/** What one row of a scope's result stands for. */
function rowOf(voice: Voice): string {
  const { scope, story, subject } = voice;
  const labels = groupLabels(scope.isDistinct ? valuesOf(scope) : scope.groups, voice);
  if (labels.length > 1) return `combination of ${listed(labels)}`;
  return labels[0] ?? (subject && !scope.isGrouped ? nameOf(subject, story) : 'result');
}

/** How the rows are sorted and cut off. That is added to `rows`, the sentence that says what the rows are, if there is one. */
function sortingSentences(voice: Voice, isLast: boolean, rows?: string): string[] {
  const { order, limit } = arrangementOf(voice, isLast);
  const start = rows
    ? [rows, order].filter(Boolean).join(', ')
    : order && `sorts ${/^(by|in) /.test(order) ? '' : 'with the '}${order}`;
  const sentence = [start, limit].filter(Boolean).join(', and ');
  return sentence ? [sentence] : [];
}

function unionSentences({ scope, story }: Voice): string[] {
  const titles = scope.arms.map((arm) => story.tell(arm).title);
  const [first = '', ...others] = titles;
  const isRecursive = scope.arms.some((arm) => rowsOf(arm).leaves.some(({ cte, query }) => cte && !query));
  const keepsRepeats = (operator: string) => operator.includes('all');
  const repeats = `${scope.operators.every(keepsRepeats) ? 'keeping any' : 'without'} repeats`;
  if (isRecursive) return [`runs ${listed(others)} on each new find until there are no more, ${repeats}`];
  if (others.length === 0) return [`takes the result of ${first}`];
  if (unique(scope.operators).length === 1 && scope.operators[0]?.startsWith('union')) {
    const places = listed(titles.map((title) => title.split(' ')[1] ?? ''));
    return [`puts the results of the ${places} steps together, ${repeats}`];
  }
  const changes = scope.operators.map((operator, at) => {
    const narrows = `${operator.startsWith('except') ? 'leaves out' : 'keeps only'} those that are also in`;
    const verb = operator.startsWith('union') ? 'adds those of' : narrows;
    return `${verb} ${others[at]}${keepsRepeats(operator) ? '' : ', without repeats'}`;
  });
  return [`takes the results of ${first} and ${changes.join(', then ')}`];
}
