import { isCall, literalOf } from '../../sql/query/expression.ts';
import { pathTo, rowsOf } from '../../sql/query/grain.ts';
import { isSameValue, resolved } from '../../sql/query/lineage.ts';
import { expressionsOf, isWithin } from '../../sql/query/scope.ts';
import type { Expression, Scope } from '../../sql/query/tree.ts';
import { matchingSentences } from './matching.ts';
import { thingsIn, thingsOf } from './things.ts';
import { relative, unique, type Voice, valueWords, withoutThe } from './voice.ts';
import { leftOutBy } from './words/conditions.ts';
import { keptByRank } from './words/ranking.ts';
import { datesWords, periodsIn, periodWords } from './words/times.ts';

// Which rows a scope takes: its periods, its filters, and what its joins add to them.

/** `true` or `1 = 1`. */
function isTrivial(test: Expression): boolean {
  if (test.kind !== 'comparison') return literalOf(test)?.value === 'true';
  const { operator, isNegated, left, right } = test;
  return operator === '=' && !isNegated && left.kind === 'literal' && right.every((value) => isSameValue(value, left));
}

/** The sentences that say which rows a scope takes, before and after any figures that compare rows with each other. */
export function rowSentences(voice: Voice, verb: string): { before: string[]; after: string[] } {
  const conditions = rowsOf(voice.scope).conditions.filter(({ expression }) => !isTrivial(expression));
  const { sentences, unsaid } = matchingSentences(conditions, voice, verb);
  const late = unsaid.filter((condition) => followsWindow(condition, voice.scope));
  const early = unsaid.filter((condition) => !late.includes(condition));
  return { before: [...filterSentences(early, voice, verb), ...sentences], after: laterSentences(late, voice) };
}

/** Whether a condition applies only after a rank, a running total or the like has been worked out. */
function followsWindow(condition: Expression, scope: Scope): boolean {
  if (condition.kind === 'comparison' && isCall(resolved(condition.left), 'row_number', 'rank', 'dense_rank'))
    return true;
  const between = thingsIn(scope).flatMap((leaf) => pathTo(leaf, scope).map((source) => source.scope));
  const hasWindow = (inner: Scope) => expressionsOf(inner).some((part) => part.kind === 'call' && part.window);
  return unique(between).some(
    (inner) => inner !== condition.scope && isWithin(inner, condition.scope) && hasWindow(inner),
  );
}

/** The sentences for conditions that rows must meet. `verb` is "counts" or "includes". */
function filterSentences(conditions: Expression[], voice: Voice, verb: string): string[] {
  const things = thingsOf(voice.subject, voice);
  const periods = periodsIn(conditions, voice);
  const sentences = periods.map((period) => {
    const dates = datesWords(period.subject, voice);
    const bounds = periodWords(period, voice);
    return dates
      ? `covers ${dates} ${bounds}`
      : `covers ${things} whose ${withoutThe(valueWords(period.subject, voice))} is ${bounds}`;
  });
  const plain: Expression[] = [];
  const others: string[] = [];
  const eithers: string[] = [];
  for (const condition of conditions.filter(
    (one) => !periods.some((period) => period.conditions.some((own) => own === one)),
  )) {
    const leftOut = leftOutBy(condition, voice);
    const choices = condition.kind === 'or' ? condition.operands : [];
    if (leftOut) others.push(`leaves out ${things} ${leftOut}`);
    else if (choices.some(({ kind }) => kind === 'and'))
      eithers.push(choices.map((choice) => relative([choice], voice)).join(', and also all those '));
    else plain.push(condition);
  }
  const together = plain.length > 0 ? relative(plain, voice) : '';
  const isLong =
    plain.length > 1 &&
    (together.length > 130 || together.includes('(whose') || plain.some(({ kind }) => kind === 'exists'));
  const clauses = isLong ? plain.map((condition) => relative([condition], voice)) : together ? [together] : [];
  return [
    ...sentences,
    ...[...clauses, ...eithers].map((clause, at) =>
      at === 0 ? `only ${verb} ${things} ${clause}` : `of these, only ${verb} those ${clause}`,
    ),
    ...others,
  ];
}

/** The sentences for conditions that apply once figures have been worked out. */
export function laterSentences(conditions: Expression[], voice: Voice): string[] {
  const ranked = conditions.map((condition) => keptByRank(condition, voice));
  const rest = conditions.filter((_, at) => !ranked[at]);
  return [
    ...ranked.filter((one) => one !== undefined),
    ...(rest.length > 0 ? [`after that, keeps only those ${relative(rest, voice)}`] : []),
  ];
}
