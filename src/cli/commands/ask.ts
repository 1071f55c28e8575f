import { answerChecked } from '../../answer/answer-checked.ts';
import type { Ask } from '../../answer/answer-question.ts';
import { clarified, type Earlier } from '../../answer/follow-up/restate.ts';
import { type Blending, queryFailure } from '../../answer/run-sql.ts';
import { answerWithSql } from '../../answer/strategies/write-query.ts';
import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { checkSql } from '../../blend/run-blend.ts';
import { UserError } from '../../core/errors.ts';
import type { Database } from '../../database/database.ts';
import { wholeDatabase } from '../../database/grant.ts';
import { startProgressBar } from '../../model/local/progress-bar.ts';
import { addUsage, noUsage } from '../../model/model.ts';
import { warningText } from '../../present/warnings.ts';
import { dayOf } from '../../prompt/wording.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Confirm, Outcome } from '../../store/outcome.ts';
import { type Answerer, openAnswerer, openBlending, openPrompter } from '../open-answerer.ts';
import { printFailure, printOutcome } from '../print-outcome.ts';
import { type Services, withServices } from '../services.ts';
import { openLines, printable, type ReadLine } from '../terminal.ts';

export interface AskOptions {
  db: string;
  json?: boolean;
  yes?: boolean;
}

/** With no question, takes one after another from standard input. */
export function ask(question: string | undefined, { db, json, yes }: AskOptions): Promise<void> {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    // A database that cannot be read should not cost the download of a model.
    await database.view(wholeDatabase(database));
    const answerer = await openAnswerer(services, console.error);
    const answer = (asked: Omit<Ask, 'askedAt' | 'grant'>, readLine?: Approval['readLine']) =>
      askWith(answerer, database, asked, { yes, readLine });
    try {
      await (question === undefined ? converse(answer, json) : printOutcome(() => answer({ question }), json));
    } finally {
      await answerer.close();
    }
  }).catch((error) => printFailure(error, json));
}

export async function askWith(
  answerer: Answerer,
  database: Database,
  asked: Omit<Ask, 'askedAt' | 'grant'>,
  approval?: Approval,
): Promise<Outcome> {
  await answerer.parts.store.audit.add({ action: 'ask', database: database.name, detail: asked.question });
  return withApproval((extra) => answerer.answer(database, { ...asked, askedAt: new Date(), ...extra }), approval);
}

type Answer = (asked: Omit<Ask, 'askedAt' | 'grant'>, readLine: ReadLine) => Promise<Outcome>;

const HOW = 'Ask a question, then follow it up. An empty line starts a new subject, and Ctrl-D ends.';

/** Answers each line of standard input as a follow-up to the last that got an answer. */
export async function converse(answer: Answer, json?: boolean): Promise<void> {
  const { readLine, close } = openLines();
  if (process.stdin.isTTY) console.error(HOW);
  let earlier: Earlier | undefined;
  let readings: string[] = [];
  let hasAsked = false;
  try {
    for (let line = await readLine('> '); line !== undefined; line = await readLine('\n> ')) {
      const question = line.trim();
      const chosen = /^\d+$/.test(question) ? readings[Number(question) - 1] : undefined;
      readings = [];
      if (!question) {
        earlier = undefined;
        continue;
      }
      hasAsked = true;
      const asked = chosen ? { question: chosen, isClarified: true } : { question, earlier };
      const outcome = await printOutcome(() => answer(asked, readLine), json);
      const understood = outcome.understood ?? asked.question;
      if (outcome.status === 'answered') earlier = { question: understood, sql: outcome.sql };
      if (outcome.status !== 'clarify') continue;
      readings = outcome.readings.map((reading) => clarified(understood, reading));
      console.error('Or type its number.');
    }
  } finally {
    close();
  }
  if (!hasAsked && !process.stdin.isTTY) throw new UserError('Give a question, or one a line on standard input.');
}

export async function sql(query: string, { db, json, yes }: AskOptions): Promise<void> {
  async function run(services: Services) {
    const database = services.databases.find(db);
    const view = await database.view(wholeDatabase(database));
    if (!isBlendSql(query, view.schema.dialect)) {
      return answerChecked({ view, today: dayOf(new Date(), view.timeZone) }, { sql: query, isTyped: true });
    }
    // A query with a fault in it should not cost the download of a model.
    const fault = await checkSql(view, query).then(
      () => undefined,
      (error) => error,
    );
    if (fault instanceof QueryError) return { ...queryFailure(fault, query), usage: noUsage() };
    const blending = await openBlending(services, console.error);
    return withApproval(
      ({ approved, onProgress }) =>
        answerWithSql({ view, blending: { ...blending, onProgress, approvedCalls: approved?.calls } }, { sql: query }),
      { yes },
    ).finally(() => blending.model.close());
  }
  await printOutcome(() => withServices(run), json);
}

export function prompt(question: string, { db, json }: { db: string; json?: boolean }): Promise<void> {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    const view = await database.view(wholeDatabase(database));
    const { first: messages, warnings } = await openPrompter(services).prompts(
      view,
      question,
      dayOf(new Date(), view.timeZone),
    );
    const text = messages.map(({ role, content }) => `--- ${role} ---\n${content}`).join('\n\n');
    console.log(json ? JSON.stringify(messages) : printable(text));
    for (const warning of warnings) console.error(printable(`Warning: ${warningText(warning)}`));
  });
}

export interface Approval {
  yes?: boolean;
  /** From a caller that is reading the terminal already. */
  readLine?: ReadLine;
}

type Attempt = (extra: { approved?: Confirm; onProgress: Blending['onProgress'] }) => Promise<Outcome>;

/** Fewer calls than this are over before a bar would help. */
const LONG_RUN_CALLS = 10;

/** Shows a long run's progress, and asks at the terminal before one that needs many model calls. */
export async function withApproval(attempt: Attempt, { yes, readLine }: Approval = {}): Promise<Outcome> {
  let bar: { total: number; show(fraction: number): void } | undefined;
  const onProgress: Blending['onProgress'] = ({ done, total }) => {
    if (total < LONG_RUN_CALLS) return;
    if (bar?.total !== total) bar = { total, show: startProgressBar(`Reading ${total} values`, console.error) };
    bar.show(done / total);
  };

  let outcome = await attempt({ onProgress });
  while (outcome.status === 'confirm') {
    if (!yes && !process.stdin.isTTY) return { ...outcome, message: `${outcome.message} Add --yes to go ahead.` };
    if (!yes && !(await agrees(outcome, readLine)))
      return { status: 'declined', message: 'Cancelled.', usage: outcome.usage };
    const { usage } = outcome;
    outcome = await attempt({ approved: outcome, onProgress });
    outcome.usage = addUsage(usage, outcome.usage);
  }
  return outcome;
}

async function agrees({ sql, message }: Confirm, readLine?: ReadLine): Promise<boolean> {
  const lines = readLine ? { readLine, close() {} } : openLines();
  const reply = await lines.readLine(`${printable(sql)}\n\n${message} Go ahead? [y/N] `);
  lines.close();
  return /^y/i.test(reply?.trim() ?? '');
}
