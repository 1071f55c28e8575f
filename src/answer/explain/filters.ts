import { literalOf } from '../../sql/query/expression.ts';
import { pathTo, rowsOf } from '../../sql/query/grain.ts';
import { isSameValue, resolved } from '../../sql/query/lineage.ts';
import { isWithin } from '../../sql/query/scope.ts';
import type { Expression, Scope } from '../../sql/query/tree.ts';
import { isRank } from './essence.ts';
import { matchingSentences } from './matching.ts';
import { hasWindow, thingsIn, thingsOf } from './things.ts';
import { relative, unique, type Voice, valueWords, withoutThe } from './voice.ts';
import { leftOutBy } from './words/conditions.ts';
import { keptByRank } from './words/ranking.ts';
import { periodsIn, periodWords } from './words/times.ts';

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
  if (condition.kind === 'comparison' && isRank(resolved(condition.left))) return true;
  const between = thingsIn(scope).flatMap((leaf) => pathTo(leaf, scope).map((source) => source.scope));

  return unique(between).some(
    (inner) => inner !== condition.scope && isWithin(inner, condition.scope) && hasWindow(inner),
  );
}

/** The sentences for conditions that rows must meet. `verb` is "counts" or "includes". */
function filterSentences(conditions: Expression[], voice: Voice, verb: string): string[] {
  const things = thingsOf(voice.subject, voice);
  const { periods, rest } = periodsIn(conditions, voice);
  const sentences = periods.map((period) => {
    // "Payment dates" says whose dates they are, but "created dates" would not.
    const dates = withoutThe(valueWords(period.subject, { ...voice, subject: undefined }));
    const whose = `${things} whose ${withoutThe(valueWords(period.subject, voice))} is`;
    return `covers ${/^[^']+ date$/.test(dates) ? `${dates}s` : whose} ${periodWords(period, voice)}`;
  });
  const plain: Expression[] = [];
  const others: string[] = [];
  const eithers: string[] = [];
  for (const condition of rest) {
    const leftOut = leftOutBy(condition, voice);
    const choices = condition.kind === 'or' ? condition.operands : [];
    if (leftOut) others.push(`leaves out ${things} ${leftOut}`);
    else if (choices.some(({ kind }) => kind === 'and'))
      eithers.push(choices.map((choice) => relative([choice], voice)).join(', and also all those '));
    else plain.push(condition);
  }
  const together = plain.length > 0 ? relative(plain, voice) : '';
  // A condition after one about other rows would seem to be about those.
  const isLong =
    plain.length > 1 &&
    (together.length > 130 || together.includes('(whose') || / at least one | no \w.* whose /.test(together));
  const clauses = isLong ? plain.map((condition) => relative([condition], voice)) : together ? [together] : [];
  const opening = (at: number) => (at === 0 ? `only ${verb} ${things}` : `of these, only ${verb} those`);
  return [...sentences, ...[...clauses, ...eithers].map((clause, at) => `${opening(at)} ${clause}`), ...others];
}

/** The sentences for conditions that apply once figures have been worked out. */
export function laterSentences(conditions: Expression[], voice: Voice): string[] {
  const ranked = conditions.map((condition) => keptByRank(condition, voice));
  const rest = conditions.filter((_, at) => !ranked[at]);
  const others = rest.length > 0 ? [`after that, keeps only those ${relative(rest, voice)}`] : [];
  return [...ranked.filter((one) => one !== undefined), ...others];
}
