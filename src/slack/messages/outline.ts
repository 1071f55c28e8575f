import type { Answered, Reply } from '../../answer/outcome.ts';
import { clip } from '../../core/text.ts';
import type { Recall } from '../../store/questions.ts';
import type { Exchange } from './exchange.ts';
import { type FittedResult, fitResult } from './fit-result.ts';
import { choicesOf, MAX_CHOICES } from './question-buttons.ts';

// Slack documents no limit for preformatted text; this is the one for a section.
const MAX_SQL_CHARS = 3000;
// Warnings, and what a model judged, take their room before the SQL and the rows do, up to this much each.
const MAX_NOTES_CHARS = 2000;
const SHORTEST_NOTE_CHARS = 40;
const MAX_EXPLANATION_CHARS = 600;
const MAX_NAME_CHARS = 80;
const FILES_UNREAD = '⚠️ I cannot read attached files, so this uses the database alone.';
const EXPIRED = 'The result is too old to be shown again. Ask again for a new one.';

/** What a message says, whichever form it takes. Every string is literal text, never markup. */
export interface Outline {
  question: string;
  understood?: string;
  /** An admin's word on the answer, to be read before anything else of it. */
  mark?: string;
  figure?: { value: string; label: string };
  table?: Pick<FittedResult, 'header' | 'rows' | 'align'>;
  /** Some of the result's values are not shown whole. */
  isCut?: boolean;
  sentences: string[];
  sql?: string;
  footnotes: string[];
}

type Body = Omit<Outline, 'question'>;

/** The words that come from people, models and databases stay within about `maxChars`; ours add a few hundred. */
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
  const warnings = fitNotes(answer.warnings, room - judged.join('').length, 'Further warnings');
  const notes = [...judged, ...warnings.map((warning) => `⚠️ ${warning}`)];
  const explanation = clip(answer.explanation ?? '', Math.min(Math.floor(room / 5), MAX_EXPLANATION_CHARS));
  if (explanation) notes.push(explanation);
  const left = room - notes.join('').length;
  const { sql, footnotes } = fitSql(answer.sql, left);
  if (answer.isExpired)
    return { sentences: [EXPIRED, ...notes], sql, footnotes: [...footnotes, ...feedbackNotes(exchange)] };
  const count = `${result.truncated ? 'More than ' : ''}${result.rows.length} row${result.rows.length === 1 ? '' : 's'}`;
  footnotes.push(`${count} from ${exchange.database} in ${Math.max(Math.round(answer.queryMs), 1)} ms`);
  footnotes.push(...reuseNotes(exchange, answer), ...feedbackNotes(exchange));

  if (result.rows.length === 0 || result.columns.length === 0) {
    const why = result.truncated
      ? 'The result is too large to show. Ask a narrower question.'
      : 'The query found no rows. Either nothing matches, or it looked for the wrong thing.';
    return { sentences: [why, ...notes], sql, footnotes };
  }
  const { cuts, legend, isCut, ...table } = fitResult(result, left - (sql?.length ?? 0));
  if (isCut && exchange.mayUpload)
    cuts.push(
      `A CSV file with ${result.truncated ? `the first ${result.rows.length} rows` : 'all of it'} follows in the thread.`,
    );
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
  return [
    feedback.saved ? `${tally} · Saved as an example for future questions.` : `${tally} · Not used as an example.`,
  ];
}
