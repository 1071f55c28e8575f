import type { DatabaseView } from '../database/database-view.ts';
import { type Message, type Model, ModelError } from '../model/model.ts';
import { isReplyComplete, readReply } from '../prompt/read-reply.ts';
import { QueryError } from '../sql/query-error.ts';
import { schemaUsage } from '../sql/usage.ts';
import { type Answered, noUsage, type Outcome, type Unanswered, type Usage } from './outcome.ts';
import { describeFailure, repairRequest } from './repair-request.ts';
import { queryFailure, runSql } from './run-sql.ts';

export interface Asking {
  view: DatabaseView;
  model: Model;
  question: string;
  prompt: Message[];
  signal?: AbortSignal;
}

/** More tries mostly turn an honest failure into a wrong answer. */
const MAX_REPAIRS = 2;
const REWORD = 'Try again in other words, naming the things that you want counted or listed.';
const REPAIRED =
  "The model's first query failed and was rewritten. Such answers are wrong more often, so check this one.";
const READS_NO_TABLE = 'This query reads no table, so the result comes from the model and not from your data.';

export async function answerQuestion(asking: Asking): Promise<Outcome> {
  const usage = noUsage();
  try {
    return { ...(await converse(asking, usage)), usage };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    usage.promptTokens += error.spent?.promptTokens ?? 0;
    usage.completionTokens += error.spent?.completionTokens ?? 0;
    return { status: 'failed', message: error.message, sql: null, usage };
  }
}

async function converse(
  { view, model, question, prompt, signal }: Asking,
  usage: Usage,
): Promise<Answered | Unanswered> {
  const { schema } = view;
  const messages = [...prompt];
  for (let repairs = 0; ; repairs += 1) {
    usage.modelCalls += 1;
    const isComplete = (text: string) => isReplyComplete(text, schema.dialect);
    const completion = await model.complete({ messages, signal, isComplete });
    usage.promptTokens += completion.promptTokens;
    usage.completionTokens += completion.completionTokens;

    const reply = readReply(completion.text, schema.dialect);
    if (reply.kind === 'declined') return declined(reply.reason);
    if (reply.kind === 'clarify') return clarify(reply.readings);
    let problem = reply.kind === 'unusable' ? reply.problem : '';
    let failure: Unanswered = { status: 'failed', message: `The model wrote no usable query. ${REWORD}`, sql: null };
    if (reply.kind === 'sql') {
      try {
        const answered = await runSql(view, reply.sql, signal);
        if (repairs > 0) answered.warnings.push(REPAIRED);
        if (schemaUsage(reply.sql, schema).tables.length === 0) answered.warnings.push(READS_NO_TABLE);
        return answered;
      } catch (error) {
        if (!(error instanceof QueryError)) throw error;
        // A write that is "repaired" into a read answers a question that nobody asked.
        if (error.code !== 'invalid' && error.code !== 'not-allowed') return queryFailure(error, reply.sql);
        problem = describeFailure(error, reply.sql, schema);
        failure = queryFailure(error, reply.sql, `The model's query did not work (${error.message}). ${REWORD}`);
      }
    }
    if (repairs === MAX_REPAIRS) return failure;
    messages.push(
      { role: 'assistant', content: completion.text },
      { role: 'user', content: repairRequest(problem, question) },
    );
  }
}

function declined(reason: string): Unanswered {
  const why = reason ? ` Its reason, which was not checked against the data: “${reason}”` : '';
  return { status: 'declined', message: `The model found no way to answer this from the database.${why}` };
}

function clarify(readings: string[]): Unanswered {
  return {
    status: 'clarify',
    message: 'That can be read in more than one way. Ask again with the one you mean.',
    readings,
  };
}
