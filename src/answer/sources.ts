import type { DatabaseView } from '../database/database-view.ts';
import { labelOf, meaningOf } from '../metrics/describe.ts';
import { replaceMacros } from '../metrics/language/macro.ts';
import { schemaUsage } from '../sql/query/usage.ts';
import { type Table, tableId } from '../sql/schema.ts';
import type { Sources, Warning } from '../store/outcome.ts';
import { explainRule } from './explain/explain-answer.ts';

/** What a query rests on, given the tables that it has read, with a warning for each place that a rule failed to reach. */
export function sourcesOf(view: DatabaseView, sql: string, tables: Table[]): { sources: Sources; warnings: Warning[] } {
  const { schema, metrics, rules, access } = view;
  const calls = metrics.callsIn(sql);
  // Rules do not reach inside a metric.
  const ruled =
    calls.length > 0
      ? schemaUsage(
          replaceMacros(sql, calls, () => '(SELECT 1)'),
          schema,
        ).tables
      : tables;
  const lifted = view.lifted ?? rules.liftedBy(sql);
  const missedViews = rules.all.flatMap((rule) => (lifted.includes(rule.id) ? [] : rules.viewsOutOfReach(rule, ruled)));
  const warnings = [...new Set(missedViews)].map(({ name }): Warning => ({ kind: 'rule-misses-view', view: name }));
  const ids = ruled.map((table) => tableId(table, schema));
  if (rules.all.some(({ isBroken, cutOff }) => ids.some((id) => isBroken || cutOff.includes(id))))
    warnings.push({ kind: 'rule-broken' });
  const limited = tables.filter((table) => access.limits(table));
  const lack = limited.map((table) => access.lackOf(table)).find(Boolean);
  if (lack) warnings.unshift({ kind: 'no-rows-allowed', ...lack });
  const sources: Sources = {
    limited: limited.length > 0 ? limited.map((table) => tableId(table, schema)) : undefined,
    tables: tables.map((table) => tableId(table, schema)),
    metrics: [...new Set(calls.flatMap((call) => call.metrics))].map((metric) => {
      return { name: metric.name, label: labelOf(metric), meaning: meaningOf(metric) };
    }),
    rules: rules.reaching(ruled).map((rule) => {
      const { id, name } = rule;
      return { id, name, words: name && explainRule(rule, view), isLifted: lifted.includes(id) };
    }),
  };
  return { sources, warnings };
}
