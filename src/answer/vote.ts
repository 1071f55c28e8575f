import type { Doubt } from './checks/check-answer.ts';
import type { Answered } from './outcome.ts';
import { isBlank, sameResult } from './same-result.ts';
import type { Candidate } from './try-query.ts';

export const REPAIRED =
  "The model's first query had a fault and was rewritten. Such answers are wrong more often, so check this one.";
const MENDED =
  "The model's query named a table or column wrongly, and the nearest that exists was used. Check that it is the one you mean.";
const FOUND_NOTHING = 'The query found nothing. That may be the answer, but it is also what a wrong condition gives.';
const UNCONFIRMED = 'No second query could be made to confirm this answer, so check it.';
/** These are true of the data, whichever query gave the result, and say nothing against the query. */
const CAVEATS = new Set(['cut-tie', 'uncovered-period', 'partial-period']);

/** True when another opinion could not improve matters. */
export function isSettled(candidates: Candidate[]): boolean {
  return candidates.some((one) => {
    const group = backers(one, candidates);
    return group.length > 1 && one.origin !== 'mended' && !isBlank(one.answer) && !hasFault(one);
  });
}

/** The candidate with the most behind it, and the warnings that go with it. `wasChecked`: others were asked for. */
export function chooseAnswer(candidates: Candidate[], wasChecked: boolean): Answered {
  const merit = (one: Candidate) =>
    2 * backers(one, candidates).length -
    (hasFault(one) ? 3 : isBlank(one.answer) ? 2.5 : 0) -
    (one.origin === 'mended' ? 0.5 : 0);
  const chosen = candidates.reduce((best, one) => (merit(one) > merit(best) ? one : best));
  const { answer } = chosen;
  const group = backers(chosen, candidates);
  const doubts = [...chosen.doubts, ...group.flatMap((one) => one.doubts.filter(isCaveat))];
  const dissent = candidates.find((one) => !group.includes(one));
  const isAlone = wasChecked && group.length === 1;
  const warnings = [
    candidates.some(({ origin }) => origin === 'repaired') && REPAIRED,
    // Two queries with the same mistake are mended alike, so they do not confirm each other.
    group.every(({ origin }) => origin === 'mended') && MENDED,
    ...doubts.map(({ warning }) => warning),
    wasChecked && !isAlone && doubts.length === 0 && isBlank(answer) && FOUND_NOTHING,
    isAlone && (dissent ? disagreement(dissent.answer) : UNCONFIRMED),
  ];
  return { ...answer, warnings: [...new Set(warnings.filter((warning) => warning !== false)), ...answer.warnings] };
}

function backers(candidate: Candidate, candidates: Candidate[]): Candidate[] {
  return candidates.filter((other) => other === candidate || sameResult(candidate.answer, other.answer));
}

function isCaveat({ kind }: Doubt): boolean {
  return CAVEATS.has(kind);
}

function hasFault({ doubts }: Candidate): boolean {
  return !doubts.every(isCaveat);
}

function disagreement({ result: { rows, columns } }: Answered): string {
  const figure =
    rows.length === 1 && columns.length === 1 && rows[0]?.[0]?.type === 'number' ? ` (${rows[0][0].text})` : '';
  return `A second query for the same question gave another result${figure}. At least one of them is wrong, so check this one.`;
}
