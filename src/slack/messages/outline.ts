import type { Answered, Outcome } from '../../answer/outcome.ts';
import { clip } from './clip.ts';
import { fitResult } from './fit-result.ts';

// Slack documents no limit for preformatted text; this is the one for a section.
const MAX_SQL_CHARS = 3000;
// Warnings take their room before the SQL and the rows do, up to this much in all.
const MAX_WARNING_CHARS = 2000;

/** Everything that a question's message is made from. */
export interface Exchange {
  questionId: string;
  userId: string;
  question: string;
  database: string;
  /** Null while the answer is being worked out. */
  outcome: Outcome | null;
  /** Set once somebody has voted. */
  feedback?: { saved: boolean; up: number; down: number };
}

/** What a message says, whichever form it takes. Every string is literal text, never markup. */
export interface Outline {
  question: string;
  figure?: { value: string; label: string };
  table?: { header: string[]; rows: string[][]; numeric: boolean[] };
  sentences: string[];
  sql?: string;
  footnotes: string[];
}

/** The words that come from people, models and databases stay within about `maxChars`; ours add a few hundred. */
export function outline(exchange: Exchange, maxChars: number): Outline {
  const question = clip(exchange.question, Math.floor(maxChars / 6));
  const { outcome } = exchange;
  const room = maxChars - question.length;
  const prose = (text: string) => clip(text, Math.floor(room / 3));
  switch (outcome?.status) {
    case undefined:
      return { question, sentences: [], footnotes: ['Working on it…'] };
    case 'answered':
      return { question, ...outlineAnswer(exchange, outcome, room) };
    case 'clarify': {
      const readings = prose(outcome.readings.map((reading) => `• ${reading}`).join('\n'));
      return {
        question,
        sentences: [prose(outcome.message), readings].filter((text) => text.trim()),
        footnotes: ['Ask again, saying which you mean.'],
      };
    }
    case 'declined':
      return { question, sentences: [`No answer. ${prose(outcome.message)}`], footnotes: [] };
    case 'refused':
    case 'failed': {
      const { sql, footnotes } = fitSql(outcome.sql ?? '', room);
      return { question, sentences: [`No answer. ${prose(outcome.message)}`], sql, footnotes };
    }
  }
}

function outlineAnswer(exchange: Exchange, answer: Answered, room: number): Omit<Outline, 'question'> {
  const { result } = answer;
  const warningChars = Math.max(Math.floor(Math.min(room, MAX_WARNING_CHARS) / answer.warnings.length), 40);
  const warnings = answer.warnings.map((warning) => `⚠️ ${clip(warning, warningChars)}`);
  const left = room - warnings.join('').length;
  const { sql, footnotes } = fitSql(answer.sql, left);
  const count = `${result.truncated ? 'More than ' : ''}${result.rows.length} row${result.rows.length === 1 ? '' : 's'}`;
  footnotes.push(`${count} from ${exchange.database} in ${Math.max(Math.round(answer.queryMs), 1)} ms`);
  footnotes.push(...feedbackNotes(exchange));

  if (result.rows.length === 0 || result.columns.length === 0) {
    const why = result.truncated
      ? 'The result is too large to show. Ask a narrower question.'
      : 'The query found no rows. Either nothing matches, or it looked for the wrong thing.';
    return { sentences: [why, ...warnings], sql, footnotes };
  }
  const { cuts, legend, ...table } = fitResult(result, left - (sql?.length ?? 0));
  const isSingle = result.rows.length === 1 && result.columns.length === 1 && !result.truncated;
  const body = isSingle ? { figure: { value: table.rows.flat().join(), label: table.header.join() } } : { table };
  return { ...body, sentences: [...warnings, ...cuts], sql, footnotes: [...legend, ...footnotes] };
}

function fitSql(whole: string, room: number): { sql: string | undefined; footnotes: string[] } {
  const sql = clip(whole, Math.min(Math.max(Math.floor(room / 3), 40), MAX_SQL_CHARS));
  return {
    sql: sql.trim() ? sql : undefined,
    footnotes: sql === whole ? [] : [`The SQL is cut short here; all of it is ${whole.length} characters long.`],
  };
}

function feedbackNotes({ feedback }: Exchange): string[] {
  if (!feedback || feedback.up + feedback.down === 0) return [];
  const tally = [feedback.up && `👍 ${feedback.up}`, feedback.down && `👎 ${feedback.down}`].filter(Boolean).join('  ');
  return [
    feedback.saved ? `${tally} · Saved as an example for future questions.` : `${tally} · Not used as an example.`,
  ];
}
