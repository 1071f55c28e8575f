import { hash } from 'node:crypto';
import type { AnswerType, Judgment } from '../../store/evidence.ts';
import { questionKey } from '../../store/pair-keys.ts';
import { decoded, type Request, readAnswer, rowLines } from '../ask/messages.ts';
import type { Answer, Ingredient, Tuple } from '../ingredient.ts';
import { judgedBy, type Run } from '../run.ts';
import { listJson } from './answer-sql.ts';

/** What is asked of every input of an ingredient. */
type Asked = Pick<Request, 'question' | 'type' | 'contexts'>;

const ID_CHARS = 12;

/**
 * Turns the model's reply for each input into the answer that the query uses, and records it as evidence. Where a person has
 * overruled the model, their answer counts, unless it is no longer among the options.
 */
export function settle(
  run: Run,
  ingredient: Ingredient,
  asked: Asked,
  inputs: Tuple[],
  replies: (Answer | undefined)[],
) {
  const { question, type, contexts } = asked;
  const judged = judgedBy(run, ingredient);
  const passages = contexts.flatMap(rowLines);
  judged.asked = { question, type, passages };
  const topic = hash('sha256', JSON.stringify([questionKey(question), type.scalar, Boolean(type.list), passages]));
  const spell = (answer: Answer) =>
    ingredient.kind === 'map' ? inOneSpelling(answer, type, judged.spellings) : answer;

  const settled = inputs.map((tuple, at): [Tuple, Answer] => {
    const id = hash('sha256', JSON.stringify([topic, tuple])).slice(0, ID_CHARS);
    const input = tuple.map((value) => (value === null ? 'NULL' : decoded(value))).join(' | ');
    const modelAnswer = spell(replies[at] ?? null);
    const overruling = run.overrulings.get(id);
    const own = overruling && readWords(overruling.answer, type, input);
    const answer = own === undefined ? modelAnswer : spell(own);
    const judgment: Judgment = { id, input, answer: inWords(answer, type) };
    if (overruling && own !== undefined) {
      judgment.overruled = { by: overruling.by, modelAnswer: inWords(modelAnswer, type) };
    }
    judged.judgments.set(id, judgment);
    return [tuple, answer];
  });
  return new Map(settled);
}

/** A saved judgment, after whatever people have overruled or restored since. */
export function asItStands({ id, input, answer, overruled }: Judgment, overrulings: Run['overrulings']): Judgment {
  const modelAnswer = overruled ? overruled.modelAnswer : answer;
  const now = overrulings.get(id);
  return now
    ? { id, input, answer: now.answer, overruled: { by: now.by, modelAnswer } }
    : { id, input, answer: modelAnswer };
}

/** An answer as evidence shows it, and as a person would give it. */
export function inWords(answer: Answer, { options }: AnswerType): string | null {
  if (answer === null) return null;
  if (Array.isArray(answer)) return listJson(answer);
  if (answer.type !== 'boolean' || options) return answer.text;
  return answer.text === 'true' ? 'yes' : 'no';
}

/** Reads a person's answer. It is undefined if it does not fit the type. */
export function readWords(words: string | null, type: AnswerType, input: string): Answer | undefined {
  return words === null ? null : readAnswer(words, type, input);
}

/**
 * A model words each free answer afresh, and SQL would count "Shipping issue." apart from "shipping issue". So answers
 * that differ only in initial capitals or a full stop take the spelling that came first.
 */
function inOneSpelling(answer: Answer, type: AnswerType, spellings: Map<string, string>): Answer {
  const isFree = type.scalar === 'text' && !type.options && type.pattern === undefined;
  if (!isFree || !answer || Array.isArray(answer) || type.hints?.includes(answer.text)) return answer;
  const key = answer.text
    .replace(/\.$/, '')
    .replace(/(?<![\p{L}\p{N}])\p{Lu}(?=\p{Ll})/gu, (first) => first.toLowerCase());
  const text = spellings.get(key) ?? answer.text;
  spellings.set(key, text);
  return { ...answer, text };
}
