import { UserError } from '../core/errors.ts';
import { clip, oneLine } from '../core/text.ts';
import { ModelError, noUsage } from '../model/model.ts';
import { definitionNotes } from '../present/definitions.ts';
import { answerWords, spotCheck } from '../present/evidence.ts';
import { sourceNote } from '../present/sources.ts';
import { explanationSteps, STEPS_TITLE } from '../present/steps.ts';
import { summaryOf } from '../present/summary.ts';
import { warningText } from '../present/warnings.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import type { ChangedSegment } from '../store/change.ts';
import type { Evidence } from '../store/evidence.ts';
import { type Answered, findingsOf, type Outcome, otherReadings, type Sources } from '../store/outcome.ts';
import { printable, textTable } from './terminal.ts';

const MAX_EVIDENCE_CHARS = 100;
const PASSAGES_SHOWN = 3;

/** Prints the outcome of `work`, or the expected error that it rejects with. The exit code is 0 only for an answer or a reply. */
export async function printOutcome(work: Promise<Outcome>, json = false): Promise<Outcome> {
  const outcome = await work.catch(asOutcome);
  const isMet = outcome.status === 'answered' || outcome.status === 'replied';
  if (!isMet) process.exitCode = 1;
  const text = [outcome.understood && `Understood as: ${outcome.understood}`, outcomeText(outcome)].filter(Boolean);
  if (json) console.log(JSON.stringify(outcomeJson(outcome)));
  else (isMet ? console.log : console.error)(printable(text.join('\n\n')));
  return outcome;
}

function asOutcome(error: unknown): Outcome {
  if (!(error instanceof UserError || error instanceof ModelError || error instanceof QueryError)) throw error;
  return { status: 'failed', message: error.message, sql: null, usage: noUsage() };
}

export function outcomeJson(outcome: Outcome) {
  const answered = outcome.status === 'answered' ? outcome : undefined;
  const { used } = outcome;
  const others = (answered ? otherReadings(answered) : []).map(({ label, sql }) => ({ label, sql }));
  return {
    status: outcome.status,
    understood: outcome.understood,
    summary:
      answered &&
      findingsOf(answered)
        .map((findings) => summaryOf({ ...findings, isExpired: answered.isExpired }))
        .join(' '),
    sql: 'sql' in outcome ? outcome.sql : null,
    ...resultJson(answered?.result),
    parts: answered?.parts?.map(partJson),
    warnings: answered?.warnings.map(warningText) ?? [],
    drivers: answered?.change?.drivers.map(driverJson),
    fixes: unlessEmpty(answered?.fixes),
    explanation: answered?.explanation,
    sources: answered?.sources && sourcesJson(answered.sources),
    drafted: outcome.drafted,
    verifiedBy: answered?.verifiedBy,
    judged: unlessEmpty(answered?.judged),
    notDone: answered && unlessEmpty(notDone(answered)),
    suggestions: 'suggestions' in outcome ? unlessEmpty(outcome.suggestions) : undefined,
    calls: 'calls' in outcome ? outcome.calls : undefined,
    message: 'message' in outcome ? outcome.message : null,
    readings: 'readings' in outcome ? outcome.readings : unlessEmpty(others),
    used: used && used.examples.length + used.notes.length > 0 ? used : undefined,
    usage: outcome.usage,
  };
}

function resultJson(result: QueryResult | undefined) {
  return {
    columns: result?.columns ?? [],
    rows: result?.rows.map((row) => row.map((cell) => cell?.text ?? null)) ?? [],
    truncated: result?.truncated ?? false,
  };
}

function partJson(part: NonNullable<Answered['parts']>[number]) {
  if (!('result' in part)) return part;
  const { question, sql, result, change } = part;
  return { question, summary: summaryOf(part), sql, ...resultJson(result), drivers: change?.drivers.map(driverJson) };
}

/** What the question asked to have done, none of which the terminal does. */
function notDone({ showAs, requests }: Answered): string[] {
  const inSlack = [
    showAs?.chart && showAs.chart !== 'none' && 'Charts are drawn only in Slack.',
    showAs?.file && 'Files are sent only in Slack. Here, --json gives every row.',
    (requests?.repeat ?? requests?.alert) && 'Schedules and alerts are set only in Slack.',
  ];
  return [
    ...inSlack.flatMap((text) => text || []),
    ...(requests?.impossible ?? []).map((words) => `I cannot do this: “${words}”.`),
  ];
}

function sourcesJson({ tables, metrics, rules, limited, dataThrough }: Sources) {
  const names = (isLifted: boolean) =>
    rules.filter((rule) => rule.isLifted === isLifted).map(({ id, name }) => name ?? id);
  return {
    tables,
    metrics: metrics.map(({ name }) => name),
    rules: names(false),
    liftedRules: unlessEmpty(names(true)),
    limited,
    dataThrough,
  };
}

function driverJson({ conditions, before, after, contribution, effect }: ChangedSegment) {
  const segment = Object.fromEntries(conditions.map(({ dimension, value }) => [dimension, value]));
  return { segment, before, after, contribution, effect };
}

function unlessEmpty<Item>(items: Item[] | undefined): Item[] | undefined {
  return items?.length ? items : undefined;
}

function outcomeText(outcome: Outcome): string {
  if (outcome.status === 'clarify') {
    return [outcome.message, ...outcome.readings.map((reading, at) => `${at + 1}. ${reading}`)].join('\n');
  }
  if (outcome.status === 'declined' || outcome.status === 'replied') {
    const explained = 'explains' in outcome && outcome.explains ? sourceLines(outcome.explains) : [];
    return [
      outcome.message,
      ...explained,
      ...(outcome.suggestions ?? []).map((question) => `You could ask: ${question}`),
    ].join('\n');
  }
  if (outcome.status !== 'answered') return [outcome.sql, outcome.message].filter(Boolean).join('\n\n');
  const { parts = [outcome] } = outcome;
  const sections = parts.flatMap((part, at) => [
    ...('question' in part ? [`${at + 1}. ${part.question}`] : []),
    ...('result' in part
      ? [summaryOf({ ...part, isExpired: outcome.isExpired }) ?? [], table(part.result)]
      : [part.message]),
  ]);
  const results = findingsOf(outcome).map(({ result }) => result);
  const rows = results.reduce((sum, result) => sum + result.rows.length, 0);
  const count = `${rows} ${rows === 1 ? 'row' : 'rows'}`;
  const isCut = results.some(({ truncated }) => truncated);
  const extent = `${isCut ? `Only the first ${count}; there are more` : count} (${outcome.queryMs} ms)`;
  const { fixes = [], verifiedBy } = outcome;
  const verified =
    verifiedBy !== undefined && `This is a verified query (${verifiedBy ?? 'imported'}), so no model was asked.`;
  const steps = explanationSteps(outcome).map((step) => `- ${step}`);
  const notes = [
    ...(steps.length > 0 ? [STEPS_TITLE, ...steps] : []),
    ...sourceLines(outcome),
    ...(verified ? [verified] : []),
    ...outcome.judged,
    ...fixes.map((fix) => `Fixed: ${fix}`),
    ...notDone(outcome),
  ];
  const warnings = outcome.warnings.map((warning) => `Warning: ${warningText(warning)}`);
  const readings = otherReadings(outcome).map(
    ({ label, sql }) => `\nAnother reading: ${oneLine(label)}\nTo see it, give this query to askrows sql:\n${sql}`,
  );
  const evidence = (outcome.evidence ?? []).flatMap(evidenceLines);
  const rest = [extent, ...notes, ...warnings, ...readings, ...evidence].join('\n');
  return [...sections.flat(), outcome.sql, rest].join('\n\n');
}

function sourceLines(answer: Parameters<typeof definitionNotes>[0]): string[] {
  return [definitionNotes(answer), sourceNote(answer.sources) ?? []].flat();
}

/** A few of the judgments and passages. `--evidence` gives them all. */
function evidenceLines(evidence: Evidence): string[] {
  const { question, passages } = evidence;
  const short = (text: string) => clip(oneLine(text), MAX_EVIDENCE_CHARS);
  const judgments = spotCheck(evidence).flatMap(({ heading, shown }) => [
    `  ${short(heading)}`,
    ...shown.map(({ id, input, answer, overruled }) => {
      const verdict = `${short(answerWords(evidence, answer))}${overruled ? ' (by a person)' : ''}`;
      return `    ${id}  ${short(input)} → ${verdict}`;
    }),
  ]);
  const shown = passages.slice(0, PASSAGES_SHOWN);
  const read = [
    `  Rows read (${shown.length} of ${passages.length})`,
    ...shown.map((passage) => `    ${short(passage)}`),
  ];
  const lines = [...judgments, ...(passages.length > 0 ? read : [])];
  return lines.length > 0 ? [`\nEvidence for “${short(question)}”`, ...lines] : [];
}

function table({ columns, rows }: QueryResult): string {
  const texts = rows.map((row) => row.map((cell) => cell?.text ?? 'NULL'));
  return textTable(columns, texts, (at) => rows.every((row) => (row[at]?.type ?? 'number') === 'number'));
}
