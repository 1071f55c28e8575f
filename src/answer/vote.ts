import type { Answered } from './outcome.ts';
import { isBlank, sameResult } from './same-result.ts';
import type { Candidate } from './try-query.ts';

const REPAIRED =
  "The model's first query had a fault and was rewritten. Such answers are wrong more often, so check this one.";
const FOUND_NOTHING = 'The query found nothing. That may be the answer, but it is also what a wrong condition gives.';
const UNCONFIRMED = 'No second query could be made to confirm this answer, so check it.';

/** True when another opinion could not improve matters. */
export function isSettled(candidates: Candidate[]): boolean {
  return candidates.some((one) => backers(one, candidates) > 1 && !isBlank(one.answer) && one.doubts.length === 0);
}

/** The candidate with the most behind it, and the warnings that go with it. `wasChecked`: others were asked for. */
export function chooseAnswer(candidates: Candidate[], wasChecked: boolean): Answered {
  const merit = (one: Candidate) =>
    2 * backers(one, candidates) -
    3 * Number(one.doubts.length > 0) -
    2.5 * Number(isBlank(one.answer) && !isSaid(one)) -
    0.5 * Number(one.origin === 'mended');
  const chosen = candidates.reduce((best, one) => (merit(one) > merit(best) ? one : best));
  const { answer, doubts } = chosen;
  const others = candidates.filter((one) => one !== chosen).map((one) => one.answer);
  const isAlone = wasChecked && backers(chosen, candidates) === 1;
  const warnings = [
    ...(candidates.some(({ origin }) => origin === 'repaired') ? [REPAIRED] : []),
    ...doubts.map(({ warning }) => warning),
    ...(wasChecked && !isAlone && doubts.length === 0 && isBlank(answer) ? [FOUND_NOTHING] : []),
    ...(isAlone ? [others[0] ? disagreement(others[0]) : UNCONFIRMED] : []),
  ];
  return { ...answer, warnings: [...warnings, ...answer.warnings] };
}

function backers(candidate: Candidate, candidates: Candidate[]): number {
  return candidates.filter((other) => sameResult(candidate.answer, other.answer)).length;
}

/** A blank result that a doubt already explains is not marked down twice. */
function isSaid({ doubts }: Candidate): boolean {
  return doubts.length > 0;
}

function disagreement({ result: { rows, columns } }: Answered): string {
  const figure =
    rows.length === 1 && columns.length === 1 && rows[0]?.[0]?.type === 'number' ? ` (${rows[0][0].text})` : '';
  return `A second query for the same question gave another result${figure}. At least one of them is wrong, so check this one.`;
}
