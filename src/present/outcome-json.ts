import type { QueryResult } from '../sql/result.ts';
import type { ChangedSegment } from '../store/change.ts';
import { type Answered, findingsOf, type Outcome, otherReadings, type Sources } from '../store/outcome.ts';
import { summaryOf } from './summary.ts';
import { warningText } from './warnings.ts';

/** An outcome as plain data, for `--json` and for MCP. Every cell is exact text. */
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

/** What the question asked to have done, none of which is done outside Slack. */
export function notDone({ showAs, requests }: Answered): string[] {
  const inSlack = [
    showAs?.chart && showAs.chart !== 'none' && 'Charts are drawn only in Slack.',
    showAs?.file && 'Files are sent only in Slack.',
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
