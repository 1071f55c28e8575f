import { withQueries } from '../../database/database-view.ts';
import type { StandingRule } from '../../database/rules/standing-rules.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { grainOf } from '../../sql/query/grain.ts';
import type { Source } from '../../sql/query/tree.ts';
import { schemaUsage } from '../../sql/query/usage.ts';
import { sameRows } from '../../sql/result.ts';
import { tableId } from '../../sql/schema.ts';
import { rowsLabel } from '../labels.ts';
import { type AnswerToCheck, checkAnswer, type Doubt } from './check-answer.ts';
import { missingValue } from './filters/missing-value.ts';
import { Prober } from './prober.ts';

/**
 * Adds what standing rules have done to an answer that its reader would not expect. These need a second look at the
 * data without a rule, which the other checks never get.
 */
export async function withRuleEffects(answer: AnswerToCheck, doubts: Doubt[]): Promise<Doubt[]> {
  const { view, sql } = answer;
  const { lifted = [] } = view;
  // A rule on hidden data is never lifted, not even to look.
  const applied = view.rules
    .reaching(schemaUsage(sql, view.schema).tables)
    .filter(({ id, name }) => name && !lifted.includes(id));
  if (applied.length === 0) return doubts;
  const without = (rules: StandingRule[]) => {
    const more = [...lifted, ...rules.map(({ id }) => id)];
    return {
      ...answer,
      view: withQueries({ ...view, lifted: more }, (query, options) => [query, { ...options, lifted: more }]),
    };
  };

  const found = doubts.some(isMissingValue) ? await sortMissingValues(without(applied), doubts) : [...doubts];
  for (const rule of applied.filter(({ passesOn }) => !passesOn)) {
    const doubt = await lostThroughJoin(without([rule]), rule);
    if (doubt) found.push(doubt);
  }
  return found;
}

const isMissingValue = ({ kind }: Doubt) => kind === 'missing-value';

/** A value that only the rows left out have is not missing from the data, and is no slip of the model's. */
async function sortMissingValues(withoutRules: AnswerToCheck, doubts: Doubt[]): Promise<Doubt[]> {
  const still = await checkAnswer({ ...withoutRules, checks: [[missingValue, 'a value that the data does not have']] });
  if (still.length > 0) return doubts;
  const ruledOut = {
    kind: 'ruled-out',
    warning: 'A value that this looks for is only in rows that a standing rule leaves out.',
  };
  return [...doubts.filter((doubt) => !isMissingValue(doubt)), ruledOut];
}

/** A rule for its own table still takes another table's rows out of a total, if the query joins the two. */
async function lostThroughJoin({ view, sql, result, queryMs = 0, signal }: AnswerToCheck, rule: StandingRule) {
  const isRuled = ({ table }: Source) => table && tableId(table, view.schema) === rule.table;
  const { scopes } = bindQuery(sql, view.schema);
  const totals = scopes.filter((scope) => scope.isGrouped && scope.sources.some(isRuled));
  const counted = totals
    .flatMap((scope) => [...grainOf(scope)])
    .find((source) => source.table && !isRuled(source))?.table;
  if (!counted) return undefined;
  const unruled = await new Prober(view, { queryMs, signal }).want(sql, { maxRows: result.rows.length + 1 });
  if (unruled && sameRows(result, unruled, { isOrdered: false })) return undefined;
  return {
    kind: 'ruled-out',
    warning: `This joins ${rowsLabel(counted)} to ${rule.table}, so any that belong to a row which the rule “${rule.name}” leaves out are missing from it, though they count elsewhere.`,
  };
}
