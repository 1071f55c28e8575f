import { conjunctsOf, isCall, literalOf } from '../../sql/query/expression.ts';
import { outerFieldsOf, rowsOf } from '../../sql/query/grain.ts';
import { isSameValue, keyOf, orderOf, unwrapped } from '../../sql/query/lineage.ts';
import { expressionsOf } from '../../sql/query/scope.ts';
import { timeFormOf } from '../../sql/query/times.ts';
import type { Expression, Output, Scope, Source } from '../../sql/query/tree.ts';
import { plural, rowLabel } from '../labels.ts';
import { aggregateWords, subjectOfAggregate } from './aggregates.ts';
import { aliasOf, define, essence, productOf } from './essence.ts';
import { laterSentences, rowSentences } from './matching.ts';
import { arrangementOf, firstOfEach, groupLabels } from './ranking.ts';
import { madeSeriesOf, seriesWords } from './series.ts';
import {
  finestOf,
  identifiedBy,
  isKeptUnmatched,
  isSingleRow,
  leavesOf,
  meaningfulName,
  nameOf,
  repeatersOf,
  thingsIn,
  thingsOf,
} from './things.ts';
import {
  bare,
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
  withoutThe,
} from './voice.ts';

type Told = Omit<Step, 'title'>;

/** Gives a nested query a step of its own, unless an earlier step already says the same. */
export function tellNested(query: Scope, story: Story): Step {
  const scope = unwrapped(query);
  const known = story.told.get(scope);
  if (known) return known;
  const told = tell(scope, story, false);
  const same = story.steps.find(({ sentences }) => sentences.join() === told.sentences.join());
  const step = { ...told, title: same?.title ?? `the ${ordinal(story.steps.length + 1)} step` };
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
  const listedLeaves = unique(scope.outputs.flatMap(({ expression }) => leavesOf(expression)));
  const isSure = (leaf: Source | undefined) => leaf && !isKeptUnmatched(leaf, scope);
  const subject = aggregate ? subjectOfAggregate(aggregate) : finestOf(listedLeaves.filter(isSure), scope);
  return isSure(subject) ? subject : (thingsIn(scope).find(isSure) ?? thingsIn(scope)[0]);
}

function tellSelect(voice: Voice, isLast: boolean): Told {
  const { scope, story, subject } = voice;
  const isPlain = ({ expression }: Output) =>
    essence(expression).kind === 'column' ||
    literalOf(essence(expression)) ||
    (essence(expression).type === 'text' && valueWords(expression, voice).endsWith(' full name'));
  // DISTINCT over values that are worked out comes to the same as grouping by them.
  const isGrouping =
    scope.isDistinct &&
    !scope.isGrouped &&
    (!isLast || !scope.outputs.some(isPlain)) &&
    !expressionsOf(scope).some((part) => part.kind === 'call' && part.window);
  const groups = isGrouping ? scope.outputs.map(({ expression }) => expression) : scope.groups;
  const isGroup = ({ expression }: Output) => groups.some((group) => isSameValue(essence(group), essence(expression)));
  const plain = scope.outputs.filter(isPlain);
  // A group needs a sentence of its own only if it takes long to say.
  const isFigure = (output: Output) =>
    !isPlain(output) && !(isGroup(output) && valueWords(essence(output.expression), voice).length <= 50);
  const figures = scope.outputs.filter(isFigure).flatMap((output) => figureSentence(output, voice, isLast));
  const labels = groupLabels(groups, voice);
  const { before, after } = rowSentences(voice, scope.aggregates.length > 0 ? 'counts' : 'includes');

  const details = plain.filter(({ expression }) => !literalOf(essence(expression)));
  const tags = plain.flatMap(({ expression }) =>
    literalOf(essence(expression))?.type === 'text' ? valueWords(expression, voice) : [],
  );
  const opening: string[] = [];
  let rows: string | undefined;
  if (scope.isGrouped || isGrouping) {
    const isSaid = (output: Output) =>
      isGroup(output) &&
      (identifiedBy(output.expression, story) || labels.includes(groupLabels([output.expression], voice)[0] ?? ''));
    const extra = isLast
      ? detailWords(
          details.filter((output) => !isSaid(output)),
          voice,
        )
      : '';
    const totals = scope.hasSubtotals ? ', plus rows for the totals' : '';
    if (labels.length > 0) rows = `gives one row for each ${listed(labels)}${extra && ` (showing ${extra})`}${totals}`;
    else if (extra) figures.push(`shows ${extra} from just one of them`);
  } else if (subject) {
    const repeaters =
      scope.isDistinct || scope.distinctOn.length > 0 || after.length > 0 ? [] : repeatersOf([subject], scope);
    const isItself = ({ expression }: Output) =>
      [nameOf(subject, story), subject.table && rowLabel(subject.table)].includes(bare(valueWords(expression, voice)));
    const shown = detailWords(
      details.filter((output) => !isItself(output)),
      voice,
    );
    const things = thingsOf(subject, voice);
    const listing =
      subject.query || /'s |(number|count)$/.test(shown) || !shown
        ? `${things}${shown && `, showing ${shown}`}`
        : `${shown} of ${things}`;
    opening.push(`lists ${listing}${scope.isDistinct ? ', without repeats' : ''}`);
    if (repeaters.length > 0)
      rows = `gives a row for every matching ${listed(repeaters.map((leaf) => nameOf(leaf, story)))}`;
  } else if (plain.length > 0)
    opening.push(`gives ${listed(plain.map(({ expression }) => valueWords(expression, voice)))}`);

  const later = [
    ...(scope.having
      ? [
          `keeps only ${labels.length === 0 ? 'a result' : labels.length === 1 && groups.some((group) => identifiedBy(group, story)) ? plural(labels[0] ?? '') : 'those'} ${relative([scope.having], voice)}`,
        ]
      : []),
    ...laterSentences(conjunctsOf(scope.qualify), voice),
    ...(scope.distinctOn.length > 0
      ? [
          firstOfEach(
            {
              partition: scope.distinctOn,
              order: orderOf(scope).filter(
                ({ expression }) => !scope.distinctOn.some((key) => isSameValue(key, expression)),
              ),
            },
            1,
            voice,
          ),
        ]
      : []),
    ...(scope.isDistinct && scope.isGrouped ? ['drops repeated rows'] : []),
  ];
  const sentences = [...opening, ...figures];
  if (tags.length > 0 && subject && sentences.length > 0) sentences[0] = `under ${listed(tags)}, ${sentences[0]}`;
  // A nested summary says what it is for in its first words.
  const isLeading = !isLast && labels.length > 0 && figures.length > 0 && !scope.hasSubtotals;
  if (isLeading) sentences[0] = `for each ${listed(labels)}, ${sentences[0]}`;
  const grouping = rows && !isLeading ? [rows] : [];
  const isBare = sentences.length === 0;
  const ending =
    later.length > 0 || isBare || (!scope.isGrouped && rows)
      ? [...(isBare ? [] : grouping), ...later, ...sortingSentences(voice, isLast)]
      : sortingSentences(voice, isLast, grouping[0]);
  if (isBare)
    sentences.push(
      scope.having || scope.limit
        ? `groups ${thingsOf(subject, voice)} by ${rows?.replace('gives one row for each ', '')}`
        : `${rows?.replace('gives one row for each', 'lists each different')} among ${thingsOf(subject, voice)}`,
    );
  const owners = unique(outerFieldsOf(scope).map(({ source }) => nameOf(source, story)));
  if (owners.length > 0) sentences[0] = `for each ${listed(owners)} in turn, ${sentences[0]}`;

  // Later steps call the month of a date just "the month".
  for (const group of isLast ? [] : groups) {
    const unit = timeFormOf(group)?.unit;
    const isOnly = unit && groups.every((other) => other === group || timeFormOf(other)?.unit !== unit);
    if (isOnly && !story.names.has(keyOf(essence(group)))) story.names.set(keyOf(essence(group)), `the ${unit}`);
  }
  const distinct = groupLabels(scope.isDistinct ? scope.outputs.map(({ expression }) => expression) : groups, voice);
  const row =
    distinct.length === 0
      ? subject && !scope.isGrouped
        ? nameOf(subject, story)
        : 'result'
      : distinct.length === 1
        ? (distinct[0] ?? '')
        : `combination of ${listed(distinct)}`;
  return {
    sentences: [...sentences, ...voice.definitions, ...before, ...after, ...ending],
    filters: before,
    row,
    subject,
  };
}

/** The columns that are shown as they are, as in "the title, the length and the customer's city". */
function detailWords(outputs: Output[], voice: Voice): string {
  const values = outputs.map(({ expression }) => essence(expression));
  const fields = values.flatMap((value) => (value.kind === 'column' ? (value.field ?? []) : []));
  const whole = thingsIn(voice.scope).filter(
    (leaf) => leaf.table && leaf.fields.length > 3 && leaf.fields.every((field) => fields.includes(field)),
  );
  const all = whole.map((leaf) =>
    leaf === voice.subject ? 'all details' : `all the ${nameOf(leaf, voice.story)}'s details`,
  );
  const words = unique(
    values
      .filter((value) => !leavesOf(value).some((leaf) => whole.includes(leaf)))
      .map((value) => valueWords(value, voice)),
  );
  const ownerOf = (one: string | undefined) => /^the ([^"]*'s )?/.exec(one ?? '')?.[0];
  return listed([
    ...all,
    ...words.map((one, at) => (ownerOf(one) === ownerOf(words[at - 1]) ? one.slice(ownerOf(one)?.length) : one)),
  ]);
}

/** Says how an output is worked out, and lets later sentences call it by its name. */
function figureSentence({ name, alias, expression }: Output, voice: Voice, isLast: boolean): string[] {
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
  if (isRecursive)
    return [
      `repeats ${listed(others)} on each new find until there are no more, and gathers them all${scope.operators.every(keepsRepeats) ? '' : ', without repeats'}`,
    ];
  if (others.length === 0) return [`takes the result of ${first}`];
  if (unique(scope.operators).length === 1 && scope.operators[0]?.startsWith('union')) {
    const which = `the ${listed(titles.map((title) => title.split(' ')[1] ?? ''))} steps`;
    return [
      `puts the results of ${which} together, ${keepsRepeats(scope.operators[0]) ? 'keeping any' : 'without'} repeats`,
    ];
  }
  const changes = scope.operators.map((operator, at) => {
    const verb = operator.startsWith('union')
      ? 'adds those of'
      : operator.startsWith('except')
        ? 'leaves out those that are also in'
        : 'keeps only those that are also in';
    return `${verb} ${others[at]}${keepsRepeats(operator) ? '' : ', without repeats'}`;
  });
  return [`takes the results of ${first} and ${changes.join(', then ')}`];
}
