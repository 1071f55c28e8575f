import type { Progress } from '../../blend/ask/blender.ts';
import { clip, oneLine } from '../../core/text.ts';
import { changeSummary } from '../../present/change.ts';
import { definitionNotes } from '../../present/definitions.ts';
import type { DisplayedResult } from '../../present/format.ts';
import { explanationSteps } from '../../present/steps.ts';
import { warningText } from '../../present/warnings.ts';
import type { Answered, Outcome, Reply } from '../../store/outcome.ts';
import type { Recall } from '../../store/questions/questions.ts';
import type { Service } from '../../worker/delivery.ts';
import { choicesOf, listChoices, MAX_CHOICES } from './choices.ts';
import { fitResult } from './fit-result.ts';
import { counted } from './notices.ts';

// Slack documents no limit for preformatted text; this is the one for a section.
const MAX_SQL_CHARS = 3000;
// Warnings, fixes and what a model judged take their room before the SQL and the rows do, up to this much each.
const MAX_NOTES_CHARS = 2000;
const SHORTEST_NOTE_CHARS = 40;
const MAX_STEPS_CHARS = 3000;
const MAX_READINGS_CHARS = 1000;
const MAX_NAME_CHARS = 80;
const FILES_UNREAD = '⚠️ I cannot read attached files, so this uses the database alone.';
const EXPIRED = 'The result is too old to be shown again. Ask again for a new one.';
/** Everything that a question's message is made from. */
export interface Exchange {
  questionId: string;
  userId: string;
  /** The question as it was typed. */
  question: string;
  /** The question in words that stand alone, where the typed ones do not. */
  understood?: string;
  database: string | null;
  /** Null while the answer is being worked out. */
  outcome: Reply | null;
  progress?: Progress;
  /** The service that the question waits for, while that is away. */
  waitsFor?: Service;
  /** The name of the admin who verified a reused query, if Slack gave one. */
  verifierName?: string;
  feedback?: { saved: boolean; up: number; down: number };
  recall?: Recall | null;
  /** Whether files were attached to the question. */
  hasFiles?: boolean;
  isScheduled?: boolean;
  /** Set where an answered question was asked again: for another of its readings, or after an overruling. */
  askedAgainFor?: 'reading' | 'overruling';
  /** Whether an answer's other readings are offered. */
  mayChoose?: boolean;
  mayRepeat?: boolean;
  mayUpload?: boolean;
}

/** What follows the person's name at the top of the message. */
export function verbOf({ isScheduled, askedAgainFor }: Exchange): string {
  if (askedAgainFor) return askedAgainFor === 'reading' ? 'chose another reading of' : 'changed judgments for';
  return isScheduled ? 'scheduled' : 'asked';
}

/** What a message says, whichever form it takes. Every string is literal text, never markup. */
export interface Outline {
  question: string;
  understood?: string;
  /** Says which other readings were chosen for this answer. */
  reading?: string;
  /** An admin's verdict on the answer, which is shown above the result. */
  mark?: string;
  figure?: { value: string; label: string };
  table?: { header: string[]; rows: string[][]; align: DisplayedResult['align'] };
  /** Some of the result's values are not shown whole. */
  isCut?: boolean;
  sentences: string[];
  /** The steps of the explanation. */
  steps?: string[];
  sql?: string;
  footnotes: string[];
}

type Body = Omit<Outline, 'question'>;

/**
 * Works out what a message says. The text from people, models and databases stays within about `maxChars`, and our own
 * adds a few hundred.
 */
export function outline(exchange: Exchange, maxChars: number): Outline {
  const fit = (text: string) => clip(text, Math.floor(maxChars / 6));
  const question = fit(exchange.question);
  const understood = exchange.understood === exchange.question ? undefined : fit(exchange.understood ?? '');
  const mark = exchange.recall ? markOf(exchange.recall, fit) : undefined;
  // Only an answer names its readings. A label may quote a value, and other outcomes are not checked for what is hidden.
  const chosen = exchange.outcome?.status === 'answered' ? (exchange.outcome.chosenReadings ?? []) : [];
  const labels = chosen.map((label) => clip(oneLine(label), Math.floor(maxChars / 8 / chosen.length)));
  const reading = labels.length > 0 ? `Reading chosen: ${labels.join('; then: ')}` : undefined;
  const room = maxChars - [question, understood, reading, mark].join('').length;
  const body = outlineBody(exchange, room);
  if (exchange.hasFiles) body.sentences.unshift(FILES_UNREAD);
  return { question, understood, reading, mark, ...body };
}

function markOf(recall: Recall, fit: (text: string) => string): string {
  if (recall.kind === 'doubted') {
    return '⚠️ This may be wrong. It shares its query, or an example, with an answer that an admin has recalled. Ask again.';
  }
  const verdict =
    recall.kind === 'corrected'
      ? '✏️ Corrected by an admin. The earlier result was wrong, and so is any file of it in the thread.'
      : '⛔ An admin has marked this answer as wrong. Do not use it.';
  return [verdict, recall.comment && `Their reason: ${fit(recall.comment)}`].filter(Boolean).join(' ');
}

function outlineBody(exchange: Exchange, room: number): Body {
  const { outcome, progress, waitsFor } = exchange;
  const prose = (text: string) => clip(text, Math.floor(room / 3));
  switch (outcome?.status) {
    case undefined:
      return {
        sentences: waitsFor ? [`The ${waitsFor} is not responding just now. I will keep trying for a while.`] : [],
        footnotes: ['Working on it…', ...(progress ? [`Read ${progress.done} of ${progress.total} values`] : [])],
      };
    case 'confirm': {
      const { sql, footnotes } = fitSql(outcome.sql, room);
      footnotes.push('Only the person who asked can go ahead, within a day.');
      return { sentences: [prose(outcome.message)].filter((text) => text.trim()), sql, footnotes };
    }
    case 'answered':
      return outlineAnswer(exchange, outcome, room);
    case 'clarify':
      return {
        sentences: ['That can be read in more than one way. Which do you mean?', listChoices(outcome, room)],
        footnotes: ['Only the person who asked can choose, within a day. If none fits, mention me in the thread.'],
      };
    case 'choose': {
      const rest = outcome.choices.length - MAX_CHOICES;
      return {
        sentences: [outcome.message, listChoices(outcome, room)],
        footnotes: rest > 0 ? [`${rest} more are open to you; ask about those in their channels.`] : [],
      };
    }
    case 'declined':
      return { sentences: [`No answer. ${prose(outcome.message)}`], footnotes: [] };
    case 'refused':
    case 'failed':
      return { sentences: [`No answer. ${prose(outcome.message)}`], ...fitSql(outcome.sql ?? '', room) };
  }
}

function outlineAnswer(exchange: Exchange, answer: Outcome & Answered, room: number): Body {
  const { result } = answer;
  const summary = answer.change ? [clip(changeSummary(answer.change), Math.floor(room / 4))] : [];
  const notes = [...summary, ...notesOn(answer, room - summary.join('').length)];
  const readings = exchange.mayChoose ? offerReadings(answer, room - notes.join('').length) : [];
  notes.push(...readings);
  const steps = fitSteps(answer, (room - notes.join('').length) * 0.6);
  const left = room - [...notes, ...steps].join('').length;
  const { sql, footnotes } = fitSql(answer.sql, left);
  if (answer.isExpired)
    return { sentences: [EXPIRED, ...notes], steps, sql, footnotes: [...footnotes, ...feedbackNotes(exchange)] };
  const count = `${result.truncated ? 'More than ' : ''}${counted(result.rows.length, 'row')}`;
  footnotes.push(`${count} from ${exchange.database} in ${Math.max(Math.round(answer.queryMs), 1)} ms`);
  footnotes.push(...reuseNotes(exchange, answer), ...feedbackNotes(exchange));
  if (readings.length > 0) footnotes.push('Only the person who asked can choose another reading, within a day.');

  if (result.rows.length === 0 || result.columns.length === 0) {
    const why = result.truncated
      ? 'The result is too large to show. Ask a narrower question.'
      : 'The query found no rows. Either nothing matches, or it looked for the wrong thing.';
    return { sentences: [why, ...notes], steps, sql, footnotes };
  }
  const { cuts, legend, isCut, ...table } = fitResult(result, left - (sql?.length ?? 0));
  const inFile = result.truncated ? `the first ${result.rows.length} rows` : 'all of it';
  if (isCut && exchange.mayUpload) cuts.push(`A CSV file with ${inFile} follows in the thread.`);
  if (result.truncated || (isCut && !exchange.mayUpload)) cuts.push('Ask a narrower question to see the rest.');
  const isSingle = result.rows.length === 1 && result.columns.length === 1 && !result.truncated;
  const body = isSingle ? { figure: { value: table.rows.flat().join(), label: table.header.join() } } : { table };
  return { ...body, isCut, sentences: [...notes, ...cuts], steps, sql, footnotes: [...legend, ...footnotes] };
}

/** What must be read with a result: what a model judged, the warnings, what was put right, and the definitions. */
function notesOn(answer: Outcome & Answered, room: number): string[] {
  const judged = fitNotes(answer.judged, room / 3, 'Further parts that a model judged');
  const fixes = fitNotes(answer.fixes ?? [], room / 5, 'Further fixes');
  const definitions = fitNotes(definitionNotes(answer), room / 4, 'Further definitions');
  const left = room - [...judged, ...fixes, ...definitions].join('').length;
  const warnings = fitNotes(answer.warnings.map(warningText), left, 'Further warnings');
  return [
    ...judged,
    ...warnings.map((warning) => `⚠️ ${warning}`),
    ...fixes.map((fix) => `🔧 ${fix}`),
    ...definitions.map((note) => `📐 ${note}`),
  ];
}

function offerReadings(answer: Outcome & Answered, room: number): string[] {
  const { length } = choicesOf(answer);
  if (length === 0) return [];
  const maxChars = Math.max(Math.min(room / 4, MAX_READINGS_CHARS), length * SHORTEST_NOTE_CHARS);
  return ['If you meant it otherwise, a button below gives that answer in the thread:', listChoices(answer, maxChars)];
}

/** A step is shown whole or not at all, since half of a filter says something else. Any that do not fit are counted. */
export function fitSteps(answer: Answered, room = MAX_STEPS_CHARS): string[] {
  const steps = explanationSteps(answer);
  let left = Math.min(room, MAX_STEPS_CHARS);
  const firstOver = steps.findIndex((step) => {
    left -= step.length;
    return left < 0;
  });
  if (firstOver === -1) return steps;
  const rest = counted(steps.length - firstOver, firstOver === 0 ? 'step' : 'more step');
  return [
    ...steps.slice(0, firstOver),
    `⚠️ ${rest} did not fit here, so the query may filter or change the result in ways that are not listed.`,
  ];
}

/** Long notes are shortened first. Any that still do not fit are counted. */
function fitNotes(notes: string[], room: number, restLabel: string): string[] {
  const maxChars = Math.min(room, MAX_NOTES_CHARS);
  if (notes.join('').length <= maxChars) return notes;
  const shown = notes.slice(0, Math.max(Math.floor(maxChars / SHORTEST_NOTE_CHARS), 1));
  const noteChars = Math.max(Math.floor(maxChars / shown.length), SHORTEST_NOTE_CHARS);
  const rest = notes.length - shown.length;
  return [...shown.map((note) => clip(note, noteChars)), ...(rest > 0 ? [`${restLabel}, not shown: ${rest}.`] : [])];
}

function fitSql(whole: string, room: number): { sql: string | undefined; footnotes: string[] } {
  const sql = clip(whole, Math.min(Math.max(Math.floor(room / 3), 40), MAX_SQL_CHARS));
  return {
    sql: sql.trim() ? sql : undefined,
    footnotes: sql === whole ? [] : [`The SQL is cut short here; all of it is ${whole.length} characters long.`],
  };
}

function reuseNotes({ verifierName }: Exchange, { verifiedBy }: Answered): string[] {
  if (verifiedBy === undefined) return [];
  if (verifiedBy === null) return ['This query is from an imported example; no model was asked.'];
  return [`Verified by ${verifierName ? `@${clip(verifierName, MAX_NAME_CHARS)}` : 'an admin'}; no model was asked.`];
}

function feedbackNotes({ feedback }: Exchange): string[] {
  if (!feedback || feedback.up + feedback.down === 0) return [];
  const tally = [feedback.up && `👍 ${feedback.up}`, feedback.down && `👎 ${feedback.down}`].filter(Boolean).join('  ');
  return [`${tally} · ${feedback.saved ? 'Saved as an example for future questions.' : 'Not used as an example.'}`];
}
