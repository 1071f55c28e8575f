import { writeFile } from 'node:fs/promises';
import { clarified, type Earlier } from '../../answer/follow-up/restate.ts';
import type { Blending } from '../../answer/run-sql.ts';
import { AS_OPERATOR } from '../../app/access.ts';
import {
  type Asked,
  askNow,
  asPerson,
  findSource,
  previewPrompt,
  runSqlNow,
  type Source,
  type Supervision,
} from '../../app/query-now.ts';
import { MEMBER_ID } from '../../app/readers.ts';
import { overrule } from '../../app/review/judgments.ts';
import { UserError } from '../../core/errors.ts';
import { readComparison } from '../../metrics/language/comparison.ts';
import { whyQuery } from '../../metrics/language/macro.ts';
import { startProgressBar } from '../../model/local/progress-bar.ts';
import { addUsage } from '../../model/model.ts';
import { evidenceCsv } from '../../present/evidence.ts';
import { warningText } from '../../present/warnings.ts';
import { askingWhy } from '../../sql/why-comment.ts';
import type { Confirm, Outcome } from '../../store/outcome.ts';
import { openAnswerer, openBlending, openPrompter } from '../open-answerer.ts';
import { withDirectory } from '../open-directory.ts';
import { printOutcome } from '../print-outcome.ts';
import { type Services, withServices } from '../services.ts';
import { openLines, printable, type ReadLine } from '../terminal.ts';

type AskOptions = { db: string; as?: string; json?: boolean; yes?: boolean; evidence?: string; overrule?: string[] };

const HOW = 'Ask a question, then follow it up. An empty line starts a new subject, and Ctrl-D ends.';
/** A query with fewer model calls than this is over before a progress bar would help. */
const LONG_RUN_CALLS = 10;

/** With no question, this takes one after another from standard input. */
export async function ask(question: string | undefined, { db, as, json, yes, evidence }: AskOptions): Promise<void> {
  await withServices(async (services) => {
    const source = await sourceFor(services, db, as);
    // The database is opened first, so that one that cannot be read does not cost the download of a model.
    await source.database.view(source.grant);
    const answerer = await openAnswerer(services, console.error);
    const answer = (asked: Asked, readLine?: ReadLine) => {
      const answering = supervised((by) => askNow(answerer, source, { ...asked, ...askedAs(as) }, by), {
        yes,
        readLine,
      });
      return printOutcome(answering, json).then((outcome) => saveEvidence(outcome, evidence));
    };
    try {
      await (question === undefined ? converse(answer) : answer({ question }));
    } finally {
      await answerer.close();
    }
  }).catch((error) => printOutcome(Promise.reject(error), json));
}

export async function sql(
  query: string,
  { db, as, json, yes, evidence, overrule: texts = [] }: AskOptions,
): Promise<void> {
  async function run(services: Services) {
    const given = new Map(texts.map(readGivenAnswer));
    const source = await sourceFor(services, db, as);
    let opened: Blending | undefined;
    const getBlending = async () => (opened ??= await openBlending(services, console.error));
    const runQuery = () => supervised((by) => runSqlNow(getBlending, source, query, by), { yes });
    try {
      const first = await runQuery();
      if (given.size === 0 || first.status !== 'answered') return first;
      await overrule(services, AS_OPERATOR, { database: source.database.name, evidence: first.evidence ?? [] }, given);
      const second = await runQuery();
      return { ...second, usage: addUsage(first.usage, second.usage) };
    } finally {
      await opened?.model.close();
    }
  }
  await saveEvidence(await printOutcome(withServices(run), json), evidence);
}

/** `figure` is a metric's name, or a query. */
export async function why(figure: string, before: string, after: string, options: AskOptions): Promise<void> {
  if (!/\b(select|from)\b/i.test(figure)) return sql(whyQuery(figure, before, after), options);
  try {
    // A line that names no periods would be an ordinary comment, and the query would run as a plain one.
    readComparison(before, after);
  } catch (error) {
    await printOutcome(Promise.reject(error), options.json);
    return;
  }
  const periods = [before, after].map((period) => period.replace(/\s+/g, ''));
  return sql(askingWhy(periods, figure), options);
}

async function sourceFor(services: Services, db: string, user: string | undefined): Promise<Source> {
  const source = findSource(services, AS_OPERATOR, db);
  if (user === undefined) return source;
  return asPerson(MEMBER_ID.test(user) ? await withDirectory(services) : services, source, user);
}

/** A person is not shown the examples of other people's private conversations. */
function askedAs(user: string | undefined): Pick<Asked, 'askerId' | 'channelId'> {
  return user === undefined ? {} : { askerId: user, channelId: `as:${user}` };
}

function readGivenAnswer(text: string): [id: string, answer: string | null] {
  const [, id, answer] = /^\s*(\w+)\s*=(.*)$/s.exec(text) ?? [];
  if (!id) throw new UserError('--overrule takes an id from the evidence and your answer, as in 4be1a09c77d2=no.');
  return [id, answer?.trim() || null];
}

/** The answer has been printed by now, so a file that cannot be written is only reported. */
async function saveEvidence(outcome: Outcome, file: string | undefined): Promise<Outcome> {
  if (!file || outcome.status !== 'answered') return outcome;
  if (!outcome.evidence) console.error('No model read or judged anything for this answer, so no evidence was written.');
  else {
    await writeFile(file, evidenceCsv(outcome.evidence).bytes).catch(({ code }: NodeJS.ErrnoException) => {
      console.error(printable(`Could not write ${file} (${code}).`));
      process.exitCode = 1;
    });
  }
  return outcome;
}

export function prompt(question: string, { db, as, json }: AskOptions): Promise<void> {
  return withServices(async (services) => {
    const { messages, warnings } = await previewPrompt(openPrompter(services), await sourceFor(services, db, as), {
      question,
      ...askedAs(as),
    });
    const text = messages.map(({ role, content }) => `--- ${role} ---\n${content}`).join('\n\n');
    console.log(json ? JSON.stringify(messages) : printable(text));
    for (const warning of warnings) console.error(printable(`Warning: ${warningText(warning)}`));
  });
}

/** Answers each line of standard input as a follow-up to the last line that got an answer. */
async function converse(answer: (asked: Asked, readLine: ReadLine) => Promise<Outcome>): Promise<void> {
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
      const outcome = await answer(asked, readLine);
      const understood = outcome.understood ?? asked.question;
      if (outcome.status === 'answered') earlier = { question: understood, answer: outcome };
      if (outcome.status !== 'clarify') continue;
      readings = outcome.readings.map((reading) => clarified(understood, reading));
      console.error('Or type its number.');
    }
  } finally {
    close();
  }
  if (!hasAsked && !process.stdin.isTTY) throw new UserError('Give a question, or one a line on standard input.');
}

/**
 * Shows the progress of a query that needs many model calls, and asks before it runs. A caller that is already reading
 * the terminal passes its `readLine`.
 */
export async function supervised(
  run: (supervision: Supervision) => Promise<Outcome>,
  { yes, readLine }: { yes?: boolean; readLine?: ReadLine } = {},
): Promise<Outcome> {
  let bar: { total: number; show(fraction: number): void } | undefined;
  const outcome = await run({
    onProgress({ done, total }) {
      if (total < LONG_RUN_CALLS) return;
      if (bar?.total !== total) bar = { total, show: startProgressBar(`Reading ${total} values`, console.error) };
      bar.show(done / total);
    },
    approve: yes || process.stdin.isTTY ? async (request) => yes || agrees(request, readLine) : undefined,
  });
  return outcome.status === 'confirm' ? { ...outcome, message: `${outcome.message} Add --yes to go ahead.` } : outcome;
}

async function agrees({ sql, message }: Confirm, readLine?: ReadLine): Promise<boolean> {
  const lines = readLine ? { readLine, close() {} } : openLines();
  const reply = await lines.readLine(`${printable(sql)}\n\n${message} Go ahead? [y/N] `);
  lines.close();
  return /^y/i.test(reply?.trim() ?? '');
}
