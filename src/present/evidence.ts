import { shuffled } from '../core/shuffled.ts';
import type { Cell } from '../sql/result.ts';
import type { Evidence, Judgment } from '../store/evidence.ts';
import { resultCsv } from './result-csv.ts';

/** The judgments of one ingredient that have the same answer, or all of them. `shown` has a few to look at. */
export interface Group {
  heading: string;
  shown: Judgment[];
}

const SHOWN_PER_ANSWER = 3;
/** With more different answers than this, as a join has, judgments are not grouped. */
const MAX_ANSWERS = 10;
const SHOWN_UNGROUPED = 8;

/**
 * A few judgments for each answer, the commonest answer first. They are drawn at random, since a table's first rows
 * are seldom typical, but always the same for the same evidence.
 */
export function spotCheck(evidence: Evidence): Group[] {
  const { kind, question, judgments } = evidence;
  if (kind === 'qa') return [];
  const byAnswer = Map.groupBy(judgments, (judgment) => answerWords(evidence, judgment.answer));
  const matched = (judgment: Judgment) => (judgment.answer === null ? 'No match' : 'Paired');
  const isGrouped = kind === 'map' && byAnswer.size <= MAX_ANSWERS;
  const groups = isGrouped ? byAnswer : Map.groupBy(judgments, kind === 'join' ? matched : () => 'All answers');
  return [...groups]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([name, members]) => {
      const inOrder = members.toSorted((a, b) => (a.id < b.id ? -1 : 1));
      const shown = [...shuffled(inOrder, question)].slice(0, isGrouped ? SHOWN_PER_ANSWER : SHOWN_UNGROUPED);
      const part = shown.length < members.length ? `${shown.length} of ${members.length}` : members.length;
      return { heading: `${name} (${part})`, shown };
    });
}

export function answerWords({ kind }: Pick<Evidence, 'kind'>, answer: string | null): string {
  return answer ?? (kind === 'join' ? 'no match' : 'unknown');
}

/** Says that an answer is a person's, if it is. */
export function overruledNote(evidence: Evidence, { overruled }: Judgment): string | undefined {
  return overruled && `A person overruled the model, which said: ${answerWords(evidence, overruled.modelAnswer)}`;
}

/** A line for each judgment, and after an ingredient's judgments, one for each passage that the model read. */
export function evidenceCsv(all: Evidence[]): { filename: string; bytes: Buffer } {
  const lines = all.flatMap(({ kind, question, judgments, passages }) => [
    ...judgments.map(({ id, input, answer, overruled }) => {
      const by = overruled ? (overruled.by ?? 'terminal') : null;
      const what = { map: 'judgment', join: 'pair', qa: 'answer' }[kind];
      return [question, what, input, answer, by, overruled?.modelAnswer ?? null, kind === 'qa' ? null : id];
    }),
    ...passages.map((passage) => [question, 'passage', passage, null, null, null, null]),
  ]);
  const columns = ['question', 'kind', 'text', 'answer', 'overruled_by', 'model_said', 'id'];
  const rows = lines.map((line) => line.map((text): Cell => (text === null ? null : { type: 'text', text })));
  return { filename: 'evidence.csv', bytes: resultCsv({ columns, rows, truncated: false }).bytes };
}
