import stringWidth from 'string-width';
import type { Progress } from '../../blend/ask/blender.ts';
import { clip } from '../../core/text.ts';
import { type DisplayedResult, displayResult } from '../../present/format.ts';
import { warningText } from '../../present/warnings.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import type { Answered, Reply } from '../../store/outcome.ts';
import type { Recall } from '../../store/questions/questions.ts';
import type { Service } from '../../worker/delivery.ts';
import { counted } from './notices.ts';

// Slack documents no limit for preformatted text; this is the one for a section.
const MAX_SQL_CHARS = 3000;
// Warnings, and what a model judged, take their room before the SQL and the rows do, up to this much each.
const MAX_NOTES_CHARS = 2000;
const SHORTEST_NOTE_CHARS = 40;
const MAX_EXPLANATION_CHARS = 600;
const MAX_NAME_CHARS = 80;
// Slack's limit for the buttons in a block.
export const MAX_CHOICES = 25;
// Slack shows only about this many narrow characters of a label. A Chinese character is as wide as two.
export const MAX_LABEL_WIDTH = 30;
const WORDS = new Intl.Segmenter(undefined, { granularity: 'word' });
const FILES_UNREAD = '⚠️ I cannot read attached files, so this uses the database alone.';
const EXPIRED = 'The result is too old to be shown again. Ask again for a new one.';
// Slack's table block takes 100 rows with the header, 20 columns and 10,000 characters.
const MAX_ROWS = 99;
const MAX_COLUMNS = 20;
const MAX_TABLE_CHARS = 10_000;
// Long texts are shortened before rows are dropped, but no further than the last of these.
const NARROWEST_CELL_CHARS = 80;
const CELL_CHARS = [2000, 500, 200, NARROWEST_CELL_CHARS];
// Slack rejects an empty cell, and a reader must be able to tell these from each other and from zero.
const NULL = '(null)';
const EMPTY = '(empty)';
const BLANK = '(blank)';
const LONG_NUMBER = '(long number)';
const MARKS = new Map([
  [NULL, 'means no value, which is not the same as zero.'],
  [EMPTY, 'means text with nothing in it.'],
  [BLANK, 'means text of spaces only.'],
  [LONG_NUMBER, 'stands for a number with too many digits to show whole.'],
]);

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
  mayRepeat?: boolean;
  mayUpload?: boolean;
}

/** What follows the person's name at the top of the message. */
export function verbOf({ isScheduled }: Exchange): string {
  return isScheduled ? 'scheduled' : 'asked';
}

/** What a message says, whichever form it takes. Every string is literal text, never markup. */
export interface Outline {
  question: string;
  understood?: string;
  /** An admin's verdict on the answer, which is shown above the result. */
  mark?: string;
  figure?: { value: string; label: string };
  table?: { header: string[]; rows: string[][]; align: DisplayedResult['align'] };
  /** Some of the result's values are not shown whole. */
  isCut?: boolean;
  sentences: string[];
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
  const room = maxChars - [question, understood, mark].join('').length;
  const body = outlineBody(exchange, room);
  if (exchange.hasFiles) body.sentences.unshift(FILES_UNREAD);
  return { question, understood, mark, ...body };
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

/** Each choice gets an equal share of the room, so that none is left out. */
function listChoices(outcome: Reply, room: number): string {
  const choices = choicesOf(outcome);
  return choices.map(({ full }) => `• ${clip(full, Math.floor(room / choices.length))}`).join('\n');
}

function outlineAnswer(exchange: Exchange, answer: Answered, room: number): Body {
  const { result } = answer;
  const judged = fitNotes(answer.judged, room / 3, 'Further parts that a model judged');
  const warnings = fitNotes(answer.warnings.map(warningText), room - judged.join('').length, 'Further warnings');
  const notes = [...judged, ...warnings.map((warning) => `⚠️ ${warning}`)];
  const explanation = clip(answer.explanation ?? '', Math.min(Math.floor(room / 5), MAX_EXPLANATION_CHARS));
  if (explanation) notes.push(explanation);
  const left = room - notes.join('').length;
  const { sql, footnotes } = fitSql(answer.sql, left);
  if (answer.isExpired)
    return { sentences: [EXPIRED, ...notes], sql, footnotes: [...footnotes, ...feedbackNotes(exchange)] };
  const count = `${result.truncated ? 'More than ' : ''}${counted(result.rows.length, 'row')}`;
  footnotes.push(`${count} from ${exchange.database} in ${Math.max(Math.round(answer.queryMs), 1)} ms`);
  footnotes.push(...reuseNotes(exchange, answer), ...feedbackNotes(exchange));

  if (result.rows.length === 0 || result.columns.length === 0) {
    const why = result.truncated
      ? 'The result is too large to show. Ask a narrower question.'
      : 'The query found no rows. Either nothing matches, or it looked for the wrong thing.';
    return { sentences: [why, ...notes], sql, footnotes };
  }
  const { cuts, legend, isCut, ...table } = fitResult(result, left - (sql?.length ?? 0));
  const inFile = result.truncated ? `the first ${result.rows.length} rows` : 'all of it';
  if (isCut && exchange.mayUpload) cuts.push(`A CSV file with ${inFile} follows in the thread.`);
  if (result.truncated || (isCut && !exchange.mayUpload)) cuts.push('Ask a narrower question to see the rest.');
  const isSingle = result.rows.length === 1 && result.columns.length === 1 && !result.truncated;
  const body = isSingle ? { figure: { value: table.rows.flat().join(), label: table.header.join() } } : { table };
  return { ...body, isCut, sentences: [...notes, ...cuts], sql, footnotes: [...legend, ...footnotes] };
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

/**
 * What the asker can choose from: each choice in full, for the message, and as its button's label. If a button would
 * cut one short, all are numbered, and the labels leave out the words that all start with.
 */
export function choicesOf(outcome: Reply): { full: string; label: string }[] {
  const offered = outcome.status === 'choose' ? outcome.choices.map(({ label }) => label) : [];
  const choices = (outcome.status === 'clarify' ? outcome.readings : offered).slice(0, MAX_CHOICES);
  if (choices.every((choice) => stringWidth(choice) <= MAX_LABEL_WIDTH)) {
    return choices.map((choice) => ({ full: choice, label: choice }));
  }
  const start = sharedStart(choices);
  return choices.map((choice, index) => ({
    full: `${index + 1}. ${choice}`,
    label: `${index + 1}. ${start > 0 ? '…' : ''}${choice.slice(start)}`,
  }));
}

/** The index of the last word that all texts reach with the same words before it. */
function sharedStart([first = '', ...others]: string[]): number {
  const isShared = (index: number) =>
    others.every((other) => other.length > index && other.startsWith(first.slice(0, index)));
  const starts = [...WORDS.segment(first)].filter(({ isWordLike }) => isWordLike).map(({ index }) => index);
  return others.length > 0 ? (starts.findLast(isShared) ?? 0) : 0;
}

/** As much of a result as fits in `maxChars`, and always at least one value of it. */
export function fitResult(result: QueryResult, maxChars: number) {
  const displayed = displayResult(result);
  const { header, rows, cellChars } = largestGrid(displayed, Math.min(maxChars, MAX_TABLE_CHARS));
  const source = result.rows.slice(0, rows.length).map((row) => row.slice(0, header.length));
  const texts = source.flat().flatMap((cell) => (cell && cell.type !== 'number' ? [cell.text] : []));
  const cuts: string[] = [];
  if (result.truncated || rows.length < result.rows.length) {
    cuts.push(`Showing the first ${rows.length} of ${result.truncated ? 'more than ' : ''}${result.rows.length} rows.`);
  }
  if (header.length < result.columns.length) {
    cuts.push(`Showing the first ${header.length} of ${result.columns.length} columns.`);
  }
  if ([...result.columns.slice(0, header.length), ...texts].some((text) => text.length > cellChars)) {
    cuts.push('Long text is cut short where it ends in "…".');
  }
  const shown = new Set(rows.flat());
  return {
    header,
    rows,
    align: displayed.align.slice(0, header.length),
    isCut: cuts.length > 0 || shown.has(LONG_NUMBER),
    /** A sentence for everything that was left out. */
    cuts,
    /** A sentence for each mark that stands in for a value. */
    legend: [...MARKS].filter(([mark]) => shown.has(mark)).map(([mark, meaning]) => `${mark} ${meaning}`),
  };
}

function largestGrid(result: QueryResult, maxChars: number) {
  let columns = Math.min(result.columns.length, MAX_COLUMNS);
  for (const cellChars of CELL_CHARS) {
    const candidate = grid(result, columns, cellChars);
    if (rowsWithin(candidate, maxChars) === candidate.rows.length) return candidate;
  }
  for (; ; columns--) {
    const candidate = grid(result, columns, NARROWEST_CELL_CHARS);
    const rows = rowsWithin(candidate, maxChars);
    if (rows > 0 || columns <= 1) return { ...candidate, rows: candidate.rows.slice(0, Math.max(rows, 1)) };
  }
}

function grid(result: QueryResult, columns: number, cellChars: number) {
  return {
    cellChars,
    header: result.columns.slice(0, columns).map((name) => (name.trim() ? clip(name, cellChars) : '(unnamed)')),
    rows: result.rows.slice(0, MAX_ROWS).map((row) => row.slice(0, columns).map((cell) => cellText(cell, cellChars))),
  };
}

function rowsWithin({ header, rows }: { header: string[]; rows: string[][] }, maxChars: number): number {
  let chars = header.join('').length;
  const firstOver = rows.findIndex((row) => {
    chars += row.join('').length;
    return chars > maxChars;
  });
  return firstOver === -1 ? rows.length : firstOver;
}

function cellText(cell: Cell, cellChars: number): string {
  if (cell === null) return NULL;
  if (cell.text === '') return EMPTY;
  if (cell.text.trim() === '') return BLANK;
  if (MARKS.has(cell.text)) return `"${cell.text}"`;
  if (cell.type === 'number' && cell.text.length > cellChars) return LONG_NUMBER;
  return clip(cell.text, cellChars);
}
