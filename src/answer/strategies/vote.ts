import { type Answered, distinctWarnings, type Warning } from '../../store/outcome.ts';
import { type Doubt, isFinding, warningOf } from '../checks/check-answer.ts';
import { addsColumns, isBlank, sameResult } from '../same-result.ts';
import type { Strategy } from './strategy.ts';

/** A query that ran, and may become the answer. */
export interface Candidate {
  answer: Answered;
  doubts: Doubt[];
  /** `mended` means that our code replaced a name that does not exist, and `repaired` that the model rewrote it. */
  origin: 'written' | 'mended' | 'repaired';
  /** The aggregate functions that the query calls, such as `count`. They are not known for BlendSQL. */
  aggregates?: string[];
  /** How likely the model found its query, from 0 to 1. Only a local model tells. */
  certainty?: number;
}

/** These doubts are true of the data, whichever query gave the result, and say nothing against the query. */
const CAVEATS = new Set(['cut-tie', 'uncovered-period', 'partial-period', 'dropped-nulls', 'other-spellings']);
/** In trials, a query with a certainty above this was right about as often as one that another query agreed with. */
const SURE = 0.5;

/** Whether the model found its query so probable that, with no fault found in it, it needs no other to confirm it. */
export function isSure(candidate: Candidate): boolean {
  return candidate.origin === 'written' && (candidate.certainty ?? 0) > SURE && isSound(candidate);
}

/** Whether two sound queries agree, so that another opinion could not improve matters. */
export function isSettled(candidates: Candidate[], { trustsMendedQueries }: Strategy): boolean {
  return candidates.some(
    (one) => backers(one, candidates).length > 1 && (trustsMendedQueries || one.origin !== 'mended') && isSound(one),
  );
}

/** The answer of a query on which no other opinion was asked for. */
export function withoutVote({ answer, doubts, origin }: Candidate): Answered {
  return withOwnWarnings(answer, [origin !== 'written' && { kind: origin }, ...doubts.map(warningOf)]);
}

/** The answer of the candidate with the most support, with warnings that say how far the others confirm it. */
export function chooseByVote(candidates: Candidate[], { trustsMendedQueries }: Strategy): Answered {
  const chosen = candidates.reduce((best, one) => (merit(one, candidates) > merit(best, candidates) ? one : best));
  const { answer } = chosen;
  const backing = backers(chosen, candidates);
  const group = candidates.filter((one) => backing.includes(one) || hasBetterColumns(one, chosen));
  // Another query's reading is a change to that query, and so cannot be offered with this one.
  const isNew = ({ kind }: Doubt) => !chosen.doubts.some((own) => own.kind === kind);
  const borrowed = group
    .flatMap((one) => one.doubts.filter(isCaveat).filter(isNew))
    .map(({ reading, ...doubt }) => doubt);
  const doubts = [...chosen.doubts, ...borrowed];
  const others = candidates.filter((one) => !group.includes(one));
  const rival = others.find(isSound);
  const dissent = rival ?? others[0];
  const isAlone = group.length === 1 && (rival !== undefined || !isSure(chosen));
  return withOwnWarnings(answer, [
    candidates.some(({ origin }) => origin === 'repaired') && { kind: 'repaired' },
    group.every(({ origin }) => origin === 'mended') &&
      (!trustsMendedQueries || group.length === 1) && { kind: 'mended' },
    ...doubts.map(warningOf),
    !isAlone && !doubts.some(isFinding) && isBlank(answer) && { kind: 'found-nothing' },
    isAlone && (dissent ? disagreement(dissent.answer) : { kind: 'unconfirmed' }),
  ]);
}

/** Puts the warnings about how the query came about before those about the data. */
function withOwnWarnings(answer: Answered, warnings: (Warning | false)[]): Answered {
  const own = distinctWarnings(warnings.filter((warning) => warning !== false));
  return { ...answer, warnings: [...own, ...answer.warnings] };
}

/** Quotes the other query's result only if that is a single number. */
function disagreement({ result: { rows, columns } }: Answered): Warning {
  const cell = rows.length === 1 && columns.length === 1 ? rows[0]?.[0] : null;
  return { kind: 'disagreed', ...(cell?.type === 'number' && { figure: cell.text }) };
}

/**
 * A candidate scores 2 for each query that agrees with it. A fault that a check found, or a blank result, costs more
 * than one such query brings. Whether it was mended, and the model's certainty, only break ties.
 */
function merit(candidate: Candidate, candidates: Candidate[]): number {
  const { answer, origin, certainty = 1 } = candidate;
  const flaw = hasFault(candidate) ? 3 : isBlank(answer) ? 2.5 : 0;
  const tieBreak = (Math.log(certainty) - (origin === 'mended' ? 1 : 0)) / 100;
  return 2 * backers(candidate, candidates).length - flaw + tieBreak;
}

/** The candidates that agree with this one, itself included. */
function backers(one: Candidate, candidates: Candidate[]): Candidate[] {
  return candidates.filter(
    (other) => other === one || sameResult(one.answer, other.answer) || hasBetterColumns(one, other),
  );
}

/**
 * Of two results that differ only in that one has further columns, the narrower is better. The wider is better if its
 * query computes an aggregate that the other lacks, such as a count beside each name.
 */
function hasBetterColumns(one: Candidate, other: Candidate): boolean {
  const addsFigure = ({ aggregates = [] }: Candidate, narrow: Candidate) =>
    aggregates.some((name) => !narrow.aggregates?.includes(name));
  return addsColumns(one.answer, other.answer)
    ? addsFigure(one, other)
    : addsColumns(other.answer, one.answer) && !addsFigure(other, one);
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
