import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { commandNames } from '../../core/command-names.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { Completion, Message, Model } from '../../model/model.ts';
import { isReplyComplete, readReply } from '../../prompt/read-reply.ts';
import type { Day } from '../../prompt/wording.ts';
import { isMendable, QueryError, unlessInvalid } from '../../sql/query-error.ts';
import { type SchemaUsage, schemaUsage } from '../../sql/references.ts';
import { describeBrokenView, tableId } from '../../sql/schema.ts';
import type { Answered, BareOutcome, Unanswered } from '../../store/outcome.ts';
import { checkAnswer, type Doubt } from '../checks/check-answer.ts';
import { mendQuery } from '../mend/mend-query.ts';
import { type Blending, queryFailure, runSql } from '../run-sql.ts';
import { describeFailure, repairRequest } from './repair-request.ts';

/** A reply that gave nothing, and might with another try. */
export interface Miss {
  /** For the model. */
  problem: string;
  failure: Unanswered;
}

export type Turn = Candidate | Miss | BareOutcome;

const REWORD = 'Try again in other words, naming the things that you want counted or listed.';

/** One prompt, with the model's replies to it and what it was told of them. */
export class Conversation {
  readonly #trial: Trial;
  readonly #model: Model;
  readonly #messages: Message[];

  constructor(trial: Trial, model: Model, prompt: Message[]) {
    this.#trial = trial;
    this.#model = model;
    this.#messages = [...prompt];
  }

  async next(): Promise<Turn> {
    const { view, signal, isClarified } = this.#trial;
    const { dialect } = view.schema;
    const isComplete = (text: string) => isReplyComplete(text, dialect);
    const completion = await this.#model.complete({ messages: [...this.#messages], signal, isComplete });
    const { text } = completion;
    this.#messages.push({ role: 'assistant', content: text });

    const reply = readReply(text, dialect);
    if (reply.kind === 'declined') return declined(this.#trial.question, reply.reason, view);
    if (reply.kind === 'clarify' && !isClarified) return clarify(reply.readings);
    if (reply.kind !== 'sql') {
      return {
        problem: reply.kind === 'clarify' ? 'The asker has said what they mean. Write the query.' : reply.problem,
        failure: {
          status: 'failed',
          cause: 'no-query',
          message: `The model wrote no usable query. ${REWORD}`,
          sql: null,
        },
      };
    }
    try {
      const tried = await tryQuery(this.#trial, reply.sql);
      return 'answer' in tried ? { ...tried, certainty: certaintyOf(reply.sql, completion) } : tried;
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      const { message } = error;
      const failure = queryFailure(error, reply.sql);
      // A write that is "repaired" into a read answers a question that nobody asked.
      if (!isMendable(error)) return failure;
      return {
        problem: describeFailure(error, reply.sql, view),
        failure: { ...failure, message: `The model's query did not work (${message}). ${REWORD}` },
      };
    }
  }

  async repair(problem: string): Promise<Turn> {
    this.#messages.push({ role: 'user', content: repairRequest(problem, this.#trial.question) });
    const turn = await this.next();
    if ('status' in turn && turn.status === 'confirm') return { ...turn, warnings: [{ kind: 'repaired' }] };
    return 'answer' in turn ? { ...turn, origin: 'repaired' } : turn;
  }
}

export interface Trial {
  question: string;
  view: DatabaseView;
  blending: Blending;
  today: Day;
  /** Applies a check's own fix. A strong model is told of the doubt instead, as it may have meant what it wrote. */
  isSmallModel?: boolean;
  /** The asker has chosen a reading already. */
  isClarified?: boolean;
  signal?: AbortSignal;
}

/** A query that ran. */
export interface Candidate {
  answer: Answered;
  doubts: Doubt[];
  /** `mended`: we replaced a name that does not exist. `repaired`: by the model. */
  origin: 'written' | 'mended' | 'repaired';
  /** How likely the model found its query, where it says. */
  certainty?: number;
}

const MAX_FIXES = 3;
const NO_TABLE: Doubt = { kind: 'no-table' };

/** Runs and checks a query that a model wrote, mending what needs no model. Rejects with the query's own error. */
export async function tryQuery(trial: Trial, sql: string): Promise<Candidate | BareOutcome> {
  const { view, blending, signal } = trial;
  if (isBlendSql(sql, view.schema.dialect)) {
    const doubts: Doubt[] = [];
    const onBlended = ({ tables }: SchemaUsage) => tables.length === 0 && doubts.push(NO_TABLE);
    const ran = mayNotRead(view) ?? (await runSql(view, sql, { blending, signal, onBlended }));
    return ran.status === 'answered' ? { answer: ran, doubts, origin: 'written' } : ran;
  }

  const mended = (fixed: string | undefined, origin: Candidate['origin']) =>
    fixed === undefined ? undefined : unlessInvalid(runChecked(trial, fixed, origin));
  let candidate = await runChecked(trial, sql, 'written').catch(async (error) => {
    return (isMendable(error) && (await mended(mendQuery(sql, view.schema), 'mended'))) || Promise.reject(error);
  });
  for (let fixes = 0; trial.isSmallModel && fixes < MAX_FIXES; fixes += 1) {
    const better: Candidate | undefined = await mended(
      candidate.doubts.find(({ fixedSql }) => fixedSql)?.fixedSql,
      candidate.origin,
    );
    if (!better) break;
    candidate = better;
  }
  return candidate;
}

/** In one turn, so that a busy database cannot use up the time for the checks. */
function runChecked(trial: Trial, sql: string, origin: Candidate['origin']): Promise<Candidate> {
  const { today, signal } = trial;
  return trial.view.inSlot(async (view) => {
    const answer = (await runSql(view, sql, { signal })) as Answered;
    if (schemaUsage(sql, view.schema).tables.length === 0) return { answer, doubts: [NO_TABLE], origin };
    return { answer, doubts: await checkAnswer({ view, sql, result: answer.result, today, signal }), origin };
  }, signal);
}

/** How likely the model found this query, from 0 to 1, leaving out the words before it. Undefined if it does not say. */
export function certaintyOf(sql: string, { text, chances }: Completion): number | undefined {
  const start = text.indexOf(sql);
  let end = 0;
  return chances?.reduce((product, [token, chance]) => {
    end += token.length;
    return end > start ? product * chance : product;
  }, 1);
}

const allowReading = () =>
  `A model may not read the text in this database. An admin can allow that with "${commandNames.admin} sharing rows", or ` +
  '"askrows sharing rows".';
/** The prompt has a model decline where "text would have to be read and judged", and its reason tends to echo that. */
const NEEDS_READING =
  /\b(?:be read|read(?:ing)?(?![- ]only)|judg\w+|sentiment|tone|subjective\w*|classif(?:y|ying|ied)|summari[sz]\w+|interpret(?:ing|ed)?|unstructured|free[- ](?:form|text)|natural[- ]language|text(?:ual)? analysis)\b/i;
const TABLES_NAMED = 12;

/** The ending for BlendSQL that a model wrote, on a database whose rows a model may not see. */
export function mayNotRead(view: DatabaseView): Unanswered | undefined {
  if (view.sharing === 'rows') return undefined;
  return { status: 'declined', cause: 'may-not-read', message: `This needs text to be read. ${allowReading()}` };
}

export function declined(question: string, reason: string, { schema, sharing }: DatabaseView): Unanswered {
  const names = schema.tables.slice(0, TABLES_NAMED).map((table) => tableId(table, schema));
  const rest = schema.tables.length - names.length;
  const words = (text: string) => ` ${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ')} `;
  const asked = schema.brokenViews?.filter(({ name }) => words(question).includes(words(name))) ?? [];
  const lines = [
    `The model found no way to answer this from the database, which holds: ${names.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}.`,
    reason && `Its reason, which was not checked against the data: “${reason}”`,
    ...asked.map(describeBrokenView),
    sharing !== 'rows' && NEEDS_READING.test(reason) && allowReading(),
  ];
  return { status: 'declined', message: lines.filter(Boolean).join('\n') };
}

export function clarify(readings: string[]): Unanswered {
  const message = 'That can be read in more than one way. Ask again with the one you mean.';
  return { status: 'clarify', message, readings };
}
