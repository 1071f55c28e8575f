import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { isQuestionWord, searchWords } from '../../core/words.ts';
import type { Message } from '../../model/model.ts';
import { unlessInvalid } from '../../sql/query-error.ts';
import { spellTable } from '../../sql/schema.ts';
import type { Answered, BareOutcome, Unanswered, Warning } from '../../store/outcome.ts';
import { isBlank } from '../same-result.ts';
import { type Attempt, Conversation, isFromPerson, type Miss, optionalCandidate, tryQuery } from './conversation.ts';
import type { QuestionContext } from './strategy.ts';
import { type Candidate, withoutVote } from './vote.ts';

/** Enough for a few searches or a short join, and too few to read a table again. Cached answers take no call. */
const MAX_CALLS = 25;
const PASSAGES = [3, 1];
const ADVICE =
  'Its search words or conditions may be too narrow, or it may have read the wrong rows. Keep every condition that the ' +
  'question states, and the exact wording of any model call that was right.';

/** Whether a BlendSQL query of the model's own gave no rows, or only NULLs. A count of 0 is an answer. */
export function foundNothing(context: QuestionContext, { answer: { sql, result, parts } }: Candidate): boolean {
  const isEmpty = !parts && result.rows.every((row) => row.every((cell) => cell === null));
  return isEmpty && isBlendSql(sql, context.view.schema.dialect) && !isFromPerson(context, sql);
}

/**
 * Gives a question that came to nothing one more query. The model writes it, unless its repairs are used up, and then
 * it is a search for the question's own words. The first outcome stands unless that query finds something in the data.
 * `valuesRead` is how much of the limits on calls the first query used up.
 */
export async function tryOnceMore(
  context: QuestionContext,
  prompt: Message[],
  first: Candidate | Miss,
  valuesRead: number,
): Promise<BareOutcome> {
  const hasRun = 'answer' in first;
  if (!hasRun && !wantedText(first.failure)) return first.failure;
  const limited = withFewCalls(context, valuesRead);
  const second = await optionalCandidate(hasRun ? rewrite(limited, prompt, first) : search(limited, first.failure));
  if (second && isFromData(second)) {
    return withWarning({ kind: hasRun ? 'second-try' : 'searched' }, withoutVote({ ...second, origin: 'written' }));
  }
  return hasRun ? withWarning({ kind: 'found-nothing' }, withoutVote(first)) : first.failure;
}

/** A query that would pass these calls stops for approval, which is not asked for: the second try is then given up. */
function withFewCalls(context: QuestionContext, valuesRead: number): QuestionContext {
  const { settings } = context.blending;
  const left = Math.min(settings.confirmCalls, settings.maxCalls) - valuesRead;
  const confirmCalls = Math.max(0, Math.min(MAX_CALLS, left));
  return { ...context, blending: { ...context.blending, approvedCalls: 0, settings: { ...settings, confirmCalls } } };
}

function rewrite(context: QuestionContext, prompt: Message[], { answer }: Candidate): Promise<Attempt> {
  const reply: Message = { role: 'assistant', content: `\`\`\`sql\n${answer.sql}\n\`\`\`` };
  const problem = `The query gave ${answer.result.rows.length === 0 ? 'no rows' : 'only NULL'}. ${ADVICE}`;
  return new Conversation(context, [...prompt, reply]).repair(problem, { isCertain: false });
}

/** Whether the query that failed shows that the answer lies in some text. */
function wantedText(failure: Unanswered): boolean {
  return 'sql' in failure && /\bMATCH\b|\{\{\s*LLM(QA|Join)/i.test(failure.sql ?? '');
}

/** This needs a database with exactly one full-text table, so that it is plain what to search. */
async function search(context: QuestionContext, failure: Unanswered): Promise<Attempt> {
  const { question } = context;
  const { schema } = context.view;
  const [table, another] = schema.tables.filter(({ kind }) => kind === 'fulltext');
  const words = (question.match(/[\p{L}\p{N}]{3,}/gu) ?? []).filter((word) => !searchWords(word).every(isQuestionWord));
  if (!table || another || words.length === 0) return failure;

  const { quoteText } = schema.dialect;
  const name = spellTable(table, schema);
  const match = quoteText([...new Set(words)].map((word) => `"${word}"`).join(' OR '));
  // Fewer passages are tried if one of them is too long for a request.
  for (const count of PASSAGES) {
    const hits = `SELECT * FROM ${name} WHERE ${name} MATCH ${match} ORDER BY rank LIMIT ${count}`;
    const sql = `SELECT {{LLMQA(${quoteText(question.replace(/[{}\\]/g, ''))}, (${hits}))}}`;
    const ran = await unlessInvalid(tryQuery(context, sql));
    if (ran) return ran;
  }
  return failure;
}

/** A guess from the model's own knowledge is no better than nothing. */
function isFromData({ answer, doubts }: Candidate): boolean {
  const isGuess = [...doubts, ...answer.warnings].some(({ kind }) => kind === 'no-table' || kind === 'own-knowledge');
  return !isGuess && !isBlank(answer);
}

function withWarning(warning: Warning, answer: Answered): Answered {
  return { ...answer, warnings: [warning, ...answer.warnings] };
}
