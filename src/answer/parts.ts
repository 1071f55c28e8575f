import { oneLine } from '../core/text.ts';
import { addUsage, noUsage } from '../model/model.ts';
import { DECLINE_MARK } from '../prompt/wording.ts';
import type { Dialect } from '../sql/dialect.ts';
import { excuseIn, joinParts, type Part, partsOf } from '../sql/parts.ts';
import {
  type Answered,
  type BareOutcome,
  type Cause,
  distinctWarnings,
  type Outcome,
  type Sources,
  type Warning,
} from '../store/outcome.ts';
import { answerChecked } from './run-sql.ts';

export const MAX_PARTS = 5;
/** These end one part, and leave the others their answers. */
const OWN_FAULTS = new Set<Cause | undefined>(['query-timeout', 'query-too-large', 'may-not-read']);

type Checking = Parameters<typeof answerChecked>;

/** Like `answerChecked`, except that the query may have several parts. */
export async function answerGiven(...[context, query, checks]: Checking): Promise<Outcome> {
  const { dialect } = context.view.schema;
  const parts = partsOf(query.sql, dialect);
  if (!parts) return answerChecked(context, query, checks);
  let usage = noUsage();
  const outcome = await answerParts(parts, dialect, async ({ question, sql }) => {
    const own = await answerChecked({ ...context, question: context.question && question }, { sql }, checks);
    usage = addUsage(usage, own.usage);
    return own;
  });
  if (!('warnings' in outcome)) return { ...outcome, usage };
  return { ...outcome, warnings: distinctWarnings([...(query.warnings ?? []), ...outcome.warnings]), usage };
}

/** Answers each part in turn, and makes one outcome of them. */
export async function answerParts(
  parts: Part[],
  dialect: Dialect,
  answerOne: (part: Part) => Promise<BareOutcome>,
): Promise<BareOutcome> {
  if (parts.length > MAX_PARTS) {
    return { status: 'declined', message: `That has more than ${MAX_PARTS} parts. Ask for a few at a time.` };
  }
  const outcomes: BareOutcome[] = [];
  for (const part of parts) {
    const excuse = excuseIn(part, dialect);
    const outcome = excuse === undefined ? await answerOne(part) : excused(excuse);
    const isOwnFault = excuse !== undefined || ('cause' in outcome && OWN_FAULTS.has(outcome.cause));
    if (outcome.status !== 'answered' && !isOwnFault) {
      return 'sql' in outcome && outcome.sql ? { ...outcome, sql: joinParts(parts, dialect) } : outcome;
    }
    outcomes.push(outcome);
  }
  return merged(parts, outcomes, dialect);
}

function excused(comments: string): BareOutcome {
  const reason = oneLine(comments.replace(/^\s*--/gm, '').replace(DECLINE_MARK, ''));
  const why = reason && ` Its reason, which was not checked against the data: “${reason}”`;
  return { status: 'declined', message: `The model found no way to answer this part.${why}` };
}

function merged(given: Part[], outcomes: BareOutcome[], dialect: Dialect): BareOutcome {
  const answers = outcomes.map((outcome) => (outcome.status === 'answered' ? outcome : undefined));
  const all = answers.filter((answer) => answer !== undefined);
  const [first] = all;
  if (!first) return outcomes[0] ?? excused('');
  // A fix may have changed a part's query.
  const parts = given.map((part, at) => ({ ...part, sql: answers[at]?.sql ?? part.sql }));
  const inPart = (at: number) => (warning: Warning) => {
    if (warning.kind !== 'check') return warning;
    const reading = warning.reading && {
      label: `Part ${at + 1}: ${warning.reading.label}`,
      sql: joinParts(parts.with(at, { question: parts[at]?.question ?? '', sql: warning.reading.sql }), dialect),
    };
    return { ...warning, text: `Part ${at + 1}: ${warning.text}`, reading };
  };
  const evidence = all.flatMap((answer) => answer.evidence ?? []);
  const fixes = all.flatMap((answer) => answer.fixes ?? []);
  return {
    status: 'answered',
    sql: joinParts(parts, dialect),
    result: first.result,
    parts: outcomes.map((outcome, at) => {
      const question = parts[at]?.question ?? '';
      if (outcome.status !== 'answered') return { question, message: outcome.message };
      return { question, sql: outcome.sql, result: outcome.result, change: outcome.change };
    }),
    queryMs: all.reduce((sum, { queryMs }) => sum + queryMs, 0),
    judged: all.flatMap(({ judged }) => judged),
    sources: mergedSources(all),
    warnings: distinctWarnings(answers.flatMap((answer, at) => answer?.warnings.map(inPart(at)) ?? [])),
    ...(evidence.length > 0 && { evidence }),
    ...(fixes.length > 0 && { fixes: [...new Set(fixes)] }),
  };
}

function mergedSources(answers: Answered[]): Sources {
  const all = answers.flatMap(({ sources }) => sources ?? []);
  const distinct = <Item>(items: Item[]) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
  const limited = distinct(all.flatMap((one) => one.limited ?? []));
  return {
    limited: limited.length > 0 ? limited : undefined,
    tables: distinct(all.flatMap(({ tables }) => tables)),
    metrics: distinct(all.flatMap(({ metrics }) => metrics)),
    rules: distinct(all.flatMap(({ rules }) => rules)),
  };
}
