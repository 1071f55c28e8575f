import type { Answered } from '../../store/outcome.ts';
import { distinctWarnings, type Warning } from '../../store/outcome.ts';
import { type Doubt, isFinding, warningOf } from '../checks/check-answer.ts';
import { addsColumns, isBlank, sameResult } from '../same-result.ts';
import type { Candidate } from './conversation.ts';

/** These are true of the data, whichever query gave the result, and say nothing against the query. */
const CAVEATS = new Set(['cut-tie', 'uncovered-period', 'partial-period']);
/** In tuning, a query above this was right about as often as one that another query agreed with. */
const SURE = 0.2;

/** True when another opinion could not improve matters. */
export function isSettled(candidates: Candidate[], isSmallModel = false): boolean {
  return candidates.some(
    (one) => backers(one, candidates).length > 1 && (isSmallModel || one.origin !== 'mended') && isSound(one),
  );
}

/** The candidate with the most behind it, and the warnings that go with it. `wasChecked`: others were asked for. */
export function chooseAnswer(candidates: Candidate[], wasChecked: boolean, isSmallModel = false): Answered {
  const chosen = candidates.reduce((best, one) => (merit(one, candidates) > merit(best, candidates) ? one : best));
  const { answer } = chosen;
  const backing = backers(chosen, candidates);
  const group = candidates.filter((one) => backing.includes(one) || isBetterCut(one.answer, answer));
  const doubts = [...chosen.doubts, ...group.flatMap((one) => one.doubts.filter(isCaveat))];
  const others = candidates.filter((one) => !group.includes(one));
  const rival = others.find(isSound);
  const dissent = rival ?? others[0];
  const isSure = chosen.origin === 'written' && (chosen.certainty ?? 0) > SURE && !rival;
  const isAlone = wasChecked && group.length === 1 && !isSure;
  const warnings: (Warning | false)[] = [
    candidates.some(({ origin }) => origin === 'repaired') && { kind: 'repaired' },
    // A small model misplaces names all the time. If a strong one does so twice, what it wanted may not exist.
    group.every(({ origin }) => origin === 'mended') && (!isSmallModel || group.length === 1) && { kind: 'mended' },
    ...doubts.map(warningOf),
    wasChecked && !isAlone && !doubts.some(isFinding) && isBlank(answer) && { kind: 'found-nothing' },
    isAlone && (dissent ? disagreement(dissent.answer) : { kind: 'unconfirmed' }),
  ];
  return {
    ...answer,
    warnings: [...distinctWarnings(warnings.filter((warning) => warning !== false)), ...answer.warnings],
  };
}

/** Quotes the other query's result only if that is a single number. */
function disagreement({ result: { rows, columns } }: Answered): Warning {
  const cell = rows.length === 1 && columns.length === 1 ? rows[0]?.[0] : null;
  return { kind: 'disagreed', ...(cell?.type === 'number' && { figure: cell.text }) };
}

/** A fault outweighs one backer. Mending and certainty only break ties. */
function merit(candidate: Candidate, candidates: Candidate[]): number {
  const { answer, origin, certainty = 1 } = candidate;
  const flaw = hasFault(candidate) ? 3 : isBlank(answer) ? 2.5 : 0;
  const tieBreak = (Math.log(certainty) - (origin === 'mended' ? 1 : 0)) / 100;
  return 2 * backers(candidate, candidates).length - flaw + tieBreak;
}

function backers({ answer }: Candidate, candidates: Candidate[]): Candidate[] {
  return candidates.filter(
    (other) => other.answer === answer || sameResult(answer, other.answer) || isBetterCut(answer, other.answer),
  );
}

/** Of two that differ only in their columns, the narrower is better, unless it never works out the other's figure. */
function isBetterCut(one: Answered, other: Answered): boolean {
  const figures = ({ sql }: Answered): string[] => sql.toLowerCase().match(/\b(count|sum|avg|min|max)(?=\s*\()/g) ?? [];
  const addsFigure = (wide: Answered, narrow: Answered) =>
    figures(wide).some((name) => !figures(narrow).includes(name));
  return addsColumns(one, other) ? addsFigure(one, other) : addsColumns(other, one) && !addsFigure(other, one);
}

function isSound(candidate: Candidate): boolean {
  return !hasFault(candidate) && !isBlank(candidate.answer);
}

function isCaveat({ kind }: Doubt): boolean {
  return CAVEATS.has(kind);
}

function hasFault({ doubts }: Candidate): boolean {
  return !doubts.filter(isFinding).every(isCaveat);
}
