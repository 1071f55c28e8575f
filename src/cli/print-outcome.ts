import { UserError } from '../core/errors.ts';
import { clip, oneLine } from '../core/text.ts';
import { ModelError, noUsage } from '../model/model.ts';
import { changeSummary } from '../present/change.ts';
import { definitionNotes } from '../present/definitions.ts';
import { answerWords, spotCheck } from '../present/evidence.ts';
import { explanationSteps, STEPS_TITLE } from '../present/steps.ts';
import { warningText } from '../present/warnings.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import type { ChangedSegment } from '../store/change.ts';
import type { Evidence } from '../store/evidence.ts';
import { type Outcome, otherReadings, type Sources } from '../store/outcome.ts';
import { printable, textTable } from './terminal.ts';

const MAX_EVIDENCE_CHARS = 100;
const PASSAGES_SHOWN = 3;

/** Prints the outcome of `work`, or the expected error that it rejects with. The exit code is 0 only for an answer. */
export async function printOutcome(work: Promise<Outcome>, json = false): Promise<Outcome> {
  const outcome = await work.catch(asOutcome);
  if (outcome.status !== 'answered') process.exitCode = 1;
  const text = [outcome.understood && `Understood as: ${outcome.understood}`, outcomeText(outcome)].filter(Boolean);
  if (json) console.log(JSON.stringify(outcomeJson(outcome)));
  else (outcome.status === 'answered' ? console.log : console.error)(printable(text.join('\n\n')));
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
    summary: answered?.change && changeSummary(answered.change),
    sql: 'sql' in outcome ? outcome.sql : null,
    columns: answered?.result.columns ?? [],
    rows: answered?.result.rows.map((row) => row.map((cell) => cell?.text ?? null)) ?? [],
    truncated: answered?.result.truncated ?? false,
    warnings: answered?.warnings.map(warningText) ?? [],
    drivers: answered?.change?.drivers.map(driverJson),
    fixes: unlessEmpty(answered?.fixes),
    explanation: answered?.explanation,
    sources: answered?.sources && sourcesJson(answered.sources),
    drafted: outcome.drafted,
    verifiedBy: answered?.verifiedBy,
    judged: unlessEmpty(answered?.judged),
    calls: 'calls' in outcome ? outcome.calls : undefined,
    message: 'message' in outcome ? outcome.message : null,
    readings: 'readings' in outcome ? outcome.readings : unlessEmpty(others),
    used: used && used.examples.length + used.notes.length > 0 ? used : undefined,
    usage: outcome.usage,
  };
}

function sourcesJson({ tables, metrics, rules }: Sources) {
  const names = (isLifted: boolean) =>
    rules.filter((rule) => rule.isLifted === isLifted).map(({ id, name }) => name ?? id);
  return {
    tables,
    metrics: metrics.map(({ name }) => name),
    rules: names(false),
    liftedRules: unlessEmpty(names(true)),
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
  if (outcome.status === 'declined') return outcome.message;
  if (outcome.status !== 'answered') return [outcome.sql, outcome.message].filter(Boolean).join('\n\n');
  const { rows, truncated } = outcome.result;
  const count = `${rows.length} ${rows.length === 1 ? 'row' : 'rows'}`;
  const summary = `${truncated ? `Only the first ${count}; there are more` : count} (${outcome.queryMs} ms)`;
  const { fixes = [], verifiedBy } = outcome;
  const verified =
    verifiedBy !== undefined && `This is a verified query (${verifiedBy ?? 'imported'}), so no model was asked.`;
  const steps = explanationSteps(outcome).map((step) => `- ${step}`);
  const notes = [
    ...(steps.length > 0 ? [STEPS_TITLE, ...steps] : []),
    ...definitionNotes(outcome),
    ...(verified ? [verified] : []),
    ...outcome.judged,
    ...fixes.map((fix) => `Fixed: ${fix}`),
  ];
  const warnings = outcome.warnings.map((warning) => `Warning: ${warningText(warning)}`);
  const readings = otherReadings(outcome).map(
    ({ label, sql }) => `\nAnother reading: ${oneLine(label)}\nTo see it, give this query to askrows sql:\n${sql}`,
  );
  const evidence = (outcome.evidence ?? []).flatMap(evidenceLines);
  const opening = outcome.change ? changeSummary(outcome.change) : outcome.sql;
  return [opening, '', table(outcome.result), '', summary, ...notes, ...warnings, ...readings, ...evidence].join('\n');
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
