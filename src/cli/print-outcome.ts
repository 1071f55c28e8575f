import { UserError } from '../core/errors.ts';
import { clip, oneLine } from '../core/text.ts';
import { ModelError, noUsage } from '../model/model.ts';
import { definitionNotes } from '../present/definitions.ts';
import { answerWords, spotCheck } from '../present/evidence.ts';
import { notDone, outcomeJson } from '../present/outcome-json.ts';
import { sourceNote } from '../present/sources.ts';
import { explanationSteps, STEPS_TITLE } from '../present/steps.ts';
import { summaryOf } from '../present/summary.ts';
import { warningText } from '../present/warnings.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import type { Evidence } from '../store/evidence.ts';
import { findingsOf, type Outcome, otherReadings } from '../store/outcome.ts';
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
    ...(outcome.showAs?.file ? ['Here, --json gives every row.'] : []),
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
