import { clip, oneLine } from '../../core/text.ts';
import { chartOf } from '../../present/chart/answer-chart.ts';
import type { Chart } from '../../present/chart/chart.ts';
import { definitionNotes } from '../../present/definitions.ts';
import { sourceNote } from '../../present/sources.ts';
import { explanationSteps } from '../../present/steps.ts';
import { isAllInSummary, summaryOf, whenOf } from '../../present/summary.ts';
import { warningText } from '../../present/warnings.ts';
import type { QueryResult } from '../../sql/result.ts';
import { type Answered, type Findings, findingsOf, type Outcome, type Replied } from '../../store/outcome.ts';
import type { Recall } from '../../store/questions/questions.ts';
import type { ShowAs } from '../../store/requests.ts';
import { choicesOf, listChoices, MAX_CHOICES } from './choices.ts';
import type { Exchange } from './exchange.ts';
import { type FittedTable, fitResult } from './fit-result.ts';
import { counted } from './notices.ts';
import { requestNotes } from './request-notes.ts';

// Slack documents no limit for preformatted text; this is the one for a section.
const MAX_SQL_CHARS = 3000;
// Warnings, fixes and what a model judged take their room before the SQL and the rows do, up to this much each.
const MAX_NOTES_CHARS = 2000;
const SHORTEST_NOTE_CHARS = 40;
const MAX_STEPS_CHARS = 3000;
const MAX_READINGS_CHARS = 1000;
const MAX_NAME_CHARS = 80;
const MAX_SUGGESTION_CHARS = 100;
const FILES_UNREAD = '⚠️ I cannot read attached files, so this uses the database alone.';
const EXPIRED = 'The result is too old to be shown again. Ask again for a new one.';

/** What a message says, whichever form it takes. Every string is literal text, never markup. */
export interface Outline {
  question: string;
  understood?: string;
  /** Says which other readings were chosen for this answer. */
  reading?: string;
  /** An admin's verdict on the answer, which is shown above the result. */
  mark?: string;
  /** What is said about the whole message. It stands above the sections. */
  sentences: string[];
  /** One for each part of an answer. */
  sections?: Section[];
  /** The definitions that were used, and the sources. */
  sources?: string[];
  sql?: string;
  footnotes: string[];
}

/** What one query found. */
export interface Section {
  /** The part of the question that it answers, where there are several. */
  title?: string;
  summary?: string;
  /** What must be read before the numbers are, such as the warnings and whatever was left out. */
  notes: string[];
  chart?: Chart;
  /** A result that is one value. It is shown in the place of the summary, which says no more. */
  figure?: { value: string; label: string };
  table?: FittedTable;
  /** The result, if some of its values are not shown whole. */
  cutResult?: QueryResult;
  /** The steps of the explanation. */
  steps: string[];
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
    case 'replied':
      return outlineReply(outcome, room);
    case 'declined': {
      const nearest = (outcome.suggestions ?? []).map(
        (question) => `The nearest thing that I can answer: ${prose(question)}`,
      );
      return { sentences: [`No answer. ${prose(outcome.message)}`, ...nearest], footnotes: [] };
    }
    case 'refused':
    case 'failed':
      return { sentences: [`No answer. ${prose(outcome.message)}`], ...fitSql(outcome.sql ?? '', room) };
  }
}

function outlineReply({ message, isByModel, suggestions = [], explains }: Replied, room: number): Body {
  const offered = suggestions.map((question) => `• ${clip(question, MAX_SUGGESTION_CHARS)}`);
  return {
    sentences: [clip(message, Math.floor(room / 2)), ...(offered.length > 0 ? ['You could ask:', ...offered] : [])],
    sources: explains && sourcesOf(explains, room / 4),
    footnotes: isByModel ? ["A model wrote this from the database's names and definitions. It ran no query."] : [],
  };
}

function outlineAnswer(exchange: Exchange, answer: Outcome & Answered, room: number): Body {
  const { parts = [answer], isExpired } = answer;
  const size = (...texts: (string | undefined)[]) => texts.join('').length;
  const summaries = parts.map((part) => {
    const summary = 'result' in part ? summaryOf({ ...part, isExpired }) : `No answer. ${part.message}`;
    return summary && clip(summary, Math.floor(room / 4 / parts.length));
  });
  const titles = answer.parts?.map(
    ({ question }, at) => `${at + 1}. ${clip(question, Math.floor(room / 8 / parts.length))}`,
  );
  const sources = sourcesOf(answer, room / 5);
  const news = requestNotes(exchange, answer).map((note) => clip(note, Math.floor(room / 6)));
  let left = room - size(...summaries, ...(titles ?? []), ...sources, ...news);
  const doubts = notesOn(answer, left);
  const readings = exchange.mayChoose ? offerReadings(answer, left - size(...doubts)) : [];
  const notes = [...(isExpired ? [EXPIRED] : []), ...doubts, ...readings, ...news];
  left -= size(...doubts, ...readings);
  const isBrief = answer.requests?.isAlreadyShown === true;
  const steps = parts.map((part) => ('result' in part && !isBrief ? fitSteps(part, (left * 0.6) / parts.length) : []));
  left -= size(...steps.flat());
  const { sql, footnotes } = fitSql(answer.sql, left);

  const legend = new Set<string>();
  const sections = parts.map((part, at): Section => {
    const section = { title: titles?.[at], summary: summaries[at], notes: titles ? [] : notes, steps: steps[at] ?? [] };
    if (!('result' in part) || isExpired || isBrief) return section;
    const { marks, cuts, ...shown } = showResult(exchange, part, answer.showAs, (left - size(sql)) / parts.length);
    for (const mark of marks) legend.add(mark);
    return { ...section, ...shown, notes: [...section.notes, ...cuts] };
  });
  if (!isExpired) {
    const results = findingsOf(answer).map(({ result }) => result);
    const rows = results.reduce((sum, { rows }) => sum + rows.length, 0);
    const count = `${results.some(({ truncated }) => truncated) ? 'More than ' : ''}${counted(rows, 'row')}`;
    footnotes.push(`${count} from ${exchange.database} in ${Math.max(Math.round(answer.queryMs), 1)} ms`);
    footnotes.push(...reuseNotes(exchange, answer));
  }
  footnotes.push(...feedbackNotes(exchange));
  if (readings.length > 0) footnotes.push('Only the person who asked can choose another reading, within a day.');
  return { sentences: titles ? notes : [], sections, sources: [...legend, ...sources], sql, footnotes };
}

/** As much of a result as fits, with its chart. `marks` explain whatever stands in for a value. */
function showResult({ mayUpload }: Exchange, findings: Findings, showAs: ShowAs | undefined, room: number) {
  const { result } = findings;
  const { chart, note } = chartOf(findings, showAs?.chart);
  const cuts = note ? [note] : [];
  if (result.rows.length === 0 || result.columns.length === 0 || isAllInSummary(result)) return { cuts, marks: [] };
  const { cuts: leftOut, legend: marks, isCut, ...table } = fitResult(result, room);
  cuts.push(...leftOut);
  const inFile = result.truncated ? `the first ${result.rows.length} rows` : 'all of it';
  if (isCut && mayUpload && !showAs?.file) cuts.push(`A CSV file with ${inFile} follows in the thread.`);
  if (result.truncated || (isCut && !mayUpload)) cuts.push('Ask a narrower question to see the rest.');
  const isSingle = result.rows.length === 1 && result.columns.length === 1 && !result.truncated;
  const body = isSingle
    ? { figure: { value: table.rows.flat().join(), label: table.header.join() + whenOf(result) } }
    : { table };
  return { ...body, chart, cutResult: isCut ? result : undefined, cuts, marks };
}

/** What must be read with a result: what a model judged, the warnings, and what was put right. */
function notesOn(answer: Outcome & Answered, room: number): string[] {
  const judged = fitNotes(answer.judged, room / 3, 'Further parts that a model judged');
  const fixes = fitNotes(answer.fixes ?? [], room / 5, 'Further fixes');
  const left = room - [...judged, ...fixes].join('').length;
  const warnings = fitNotes(answer.warnings.map(warningText), left, 'Further warnings');
  return [...judged, ...warnings.map((warning) => `⚠️ ${warning}`), ...fixes.map((fix) => `🔧 ${fix}`)];
}

function sourcesOf(answer: Parameters<typeof definitionNotes>[0], room: number): string[] {
  const definitions = fitNotes(definitionNotes(answer), room, 'Further definitions').map((note) => `📐 ${note}`);
  const read = sourceNote(answer.sources);
  return read ? [...definitions, read] : definitions;
}

function offerReadings(answer: Outcome & Answered, room: number): string[] {
  const { length } = choicesOf(answer);
  if (length === 0) return [];
  const maxChars = Math.max(Math.min(room / 4, MAX_READINGS_CHARS), length * SHORTEST_NOTE_CHARS);
  return ['If you meant it otherwise, a button below gives that answer in the thread:', listChoices(answer, maxChars)];
}

/** A step is shown whole or not at all, since half of a filter says something else. Any that do not fit are counted. */
export function fitSteps(answer: Findings, room = MAX_STEPS_CHARS): string[] {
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
