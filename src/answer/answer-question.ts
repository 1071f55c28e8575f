import { checkBlend } from '../blend/run-blend.ts';
import { isBlendSql } from '../blend/scan.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { type Message, type Model, ModelError } from '../model/model.ts';
import { isReplyComplete, readReply } from '../prompt/read-reply.ts';
import { QueryError } from '../sql/query-error.ts';
import { schemaUsage } from '../sql/usage.ts';
import { metered } from './metered-model.ts';
import { type Confirm, type Ending, noUsage, type Outcome, type Unanswered } from './outcome.ts';
import { describeFailure, repairRequest } from './repair-request.ts';
import { type Blending, queryFailure, runSql } from './run-sql.ts';

export interface Asking {
  view: DatabaseView;
  model: Model;
  blending: Blending;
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
const ALLOW_READING =
  'A model may not read the text in this database. An admin can allow that with "/ask-admin sharing rows", or ' +
  '"askrows sharing rows".';

export function answerQuestion(asking: Asking): Promise<Outcome> {
  return withUsage(asking.blending, (blending, meter) => converse({ ...asking, blending, model: meter(asking.model) }));
}

/** Runs a query that a person typed, or one that was waiting for their word. */
export function answerWithSql(
  { view, blending, signal }: Pick<Asking, 'view' | 'signal'> & { blending?: Blending },
  { sql, warnings = [] }: Pick<Confirm, 'sql'> & Partial<Confirm>,
): Promise<Outcome> {
  return withUsage(blending, async (counted) => {
    try {
      const ran = await runSql(view, sql, { blending: counted, signal });
      return { ...ran, warnings: [...warnings, ...ran.warnings] };
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      return queryFailure(error, sql);
    }
  });
}

/** The ending for BlendSQL that a model wrote, on a database whose rows a model may not see. */
export function mayNotRead(view: DatabaseView): Unanswered | undefined {
  return view.sharing === 'rows'
    ? undefined
    : { status: 'declined', message: `This needs text to be read. ${ALLOW_READING}` };
}

async function withUsage<B extends Blending | undefined>(
  blending: B,
  work: (blending: B, meter: (model: Model) => Model) => Promise<Ending>,
): Promise<Outcome> {
  const usage = noUsage();
  const meter = (model: Model) => metered(model, usage);
  try {
    return { ...(await work(blending && { ...blending, model: meter(blending.model) }, meter)), usage };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return { status: 'failed', message: error.message, sql: null, usage };
  }
}

async function converse(asking: Asking): Promise<Ending> {
  const { view, model, question, prompt, signal } = asking;
  const { schema } = view;
  const messages = [...prompt];
  for (let repairs = 0; ; repairs += 1) {
    const isComplete = (text: string) => isReplyComplete(text, schema.dialect);
    const completion = await model.complete({ messages, signal, isComplete });
    const reply = readReply(completion.text, schema.dialect);
    if (reply.kind === 'declined') return declined(reply.reason, view);
    if (reply.kind === 'clarify') return clarify(reply.readings);
    let problem = reply.kind === 'unusable' ? reply.problem : '';
    let failure: Unanswered = { status: 'failed', message: `The model wrote no usable query. ${REWORD}`, sql: null };
    if (reply.kind === 'sql') {
      try {
        return await runWritten(asking, reply.sql, repairs > 0 ? [REPAIRED] : []);
      } catch (error) {
        if (!(error instanceof QueryError)) throw error;
        // A write that is "repaired" into a read answers a question that nobody asked.
        if (error.code !== 'invalid' && error.code !== 'not-allowed') return queryFailure(error, reply.sql);
        problem = describeFailure(error, reply.sql, view);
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

async function runWritten({ view, blending, signal }: Asking, sql: string, warnings: string[]): Promise<Ending> {
  const isBlend = isBlendSql(sql, view.schema.dialect);
  const refusal = isBlend && mayNotRead(view);
  if (refusal) return refusal;
  const ran = await runSql(view, sql, { blending, signal });
  const { tables } = isBlend ? await checkBlend(view, sql) : schemaUsage(sql, view.schema);
  return { ...ran, warnings: [...warnings, ...(tables.length === 0 ? [READS_NO_TABLE] : []), ...ran.warnings] };
}

function declined(reason: string, view: DatabaseView): Unanswered {
  const why = reason ? ` Its reason, which was not checked against the data: “${reason}”` : '';
  const advice = view.sharing === 'rows' ? '' : `\nDoes it need text to be read or judged? ${ALLOW_READING}`;
  return { status: 'declined', message: `The model found no way to answer this from the database.${why}${advice}` };
}

function clarify(readings: string[]): Unanswered {
  const message = 'That can be read in more than one way. Ask again with the one you mean.';
  return { status: 'clarify', message, readings };
}
