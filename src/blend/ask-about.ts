import { countTokens } from '../prompt/count-tokens.ts';
import type { Statement } from '../sql/statement.ts';
import { unquoted } from '../sql/tokens.ts';
import type { Tuple } from './answer-sql.ts';
import type { Answer, AnswerType } from './answer-type.ts';
import type { Call } from './calls.ts';
import { splitColumn } from './column-reference.ts';
import { fillBlanks, type Request } from './ingredient-prompt.ts';
import { judgedBy, type Run } from './run.ts';
import { readContexts, readType } from './sources.ts';

/** A map, ready to be asked about any inputs. */
export interface Asker {
  type: AnswerType;
  requests(tuples: Tuple[]): Request[];
  answer(tuples: Tuple[], atMost?: () => Promise<number>): Promise<[Tuple, Answer][]>;
}

/** A list of options may take this share of a request. With more, the answer is only checked against them. */
const OPTIONS_SHARE = 0.5;

export function optionsFit(run: Run, { options = [] }: AnswerType): boolean {
  const room = (run.blender?.settings.budgetTokens ?? 0) * OPTIONS_SHARE;
  return options.length <= room && countTokens(options.map(({ text }) => JSON.stringify(text)).join('\n')) <= room;
}

export async function mapAsker(run: Run, statement: Statement, call: Call): Promise<Asker> {
  const { ingredient } = call;
  const type = await readType(run, statement, call);
  const contexts = await readContexts(run, statement, call);
  const shortlist = optionsFit(run, type) ? undefined : [];
  const names = call.inputs
    .map((input) => splitColumn(input, statement).column)
    .map((column) => (column ? unquoted(column) : 'value'));
  const needsCall = (tuple: Tuple) => tuple.some((value) => value !== null) && type.options?.length !== 0;
  const requests = (tuples: Tuple[]) =>
    tuples.filter(needsCall).map((tuple): Request => {
      const inputs = tuple.map((value, at): [string, string | null] => [names[at] ?? '', value]);
      return { question: fillBlanks(ingredient.question, tuple), type, inputs, contexts, shortlist };
    });

  async function answer(tuples: Tuple[], atMost?: () => Promise<number>): Promise<[Tuple, Answer][]> {
    const asked = tuples.filter(needsCall);
    const answers = (await run.blender?.answer(requests(asked), atMost)) ?? [];
    const { inputs } = judgedBy(run, ingredient);
    asked.forEach((tuple, at) => void inputs.set(JSON.stringify(tuple), Boolean(answers[at])));
    return [
      ...asked.map((tuple, at): [Tuple, Answer] => [tuple, answers[at] ?? null]),
      ...tuples.filter((t) => !needsCall(t)).map((t): [Tuple, Answer] => [t, null]),
    ];
  }
  return { type, requests, answer };
}

export function distinctTuples(tuples: Tuple[]): Tuple[] {
  return [...new Map(tuples.map((tuple) => [JSON.stringify(tuple), tuple])).values()];
}
