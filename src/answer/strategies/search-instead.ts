import { isQuestionWord, searchWords } from '../../core/words.ts';
import { unlessInvalid } from '../../sql/query-error.ts';
import { spellTable } from '../../sql/schema.ts';
import type { Unanswered } from '../../store/outcome.ts';
import { isBlank } from '../same-result.ts';
import { type Candidate, type Trial, tryQuery } from './conversation.ts';

const PASSAGES = [3, 1];

/**
 * The last resort where a model saw that text must be read, and could not write the query: a search for the question's
 * own words. Only with one full-text table is it plain what to search.
 */
export async function searchInstead(trial: Trial, failure: Unanswered): Promise<Candidate | undefined> {
  const { question } = trial;
  const { schema, sharing } = trial.view;
  const [table, another] = schema.tables.filter(({ kind }) => kind === 'fulltext');
  const wantedText = 'sql' in failure && /\bMATCH\b|\{\{\s*LLM(QA|Join)/i.test(failure.sql ?? '');
  const words = (question.match(/[\p{L}\p{N}]{3,}/gu) ?? []).filter((word) => !searchWords(word).every(isQuestionWord));
  if (!table || another || sharing !== 'rows' || !wantedText || words.length === 0) return undefined;

  const { quoteText } = schema.dialect;
  const name = spellTable(table, schema);
  const match = quoteText([...new Set(words)].map((word) => `"${word}"`).join(' OR '));
  // Fewer, if three are too long for one request.
  for (const count of PASSAGES) {
    const hits = `SELECT * FROM ${name} WHERE ${name} MATCH ${match} ORDER BY rank LIMIT ${count}`;
    const sql = `SELECT {{LLMQA(${quoteText(question.replace(/[{}\\]/g, ''))}, (${hits}))}}`;
    const ran = await unlessInvalid(tryQuery(trial, sql));
    if (ran) return 'answer' in ran && !isBlank(ran.answer) ? { ...ran, doubts: [{ kind: 'searched' }] } : undefined;
  }
  return undefined;
}
