import { METRIC_ALIAS } from '../../../metrics/compile/plan.ts';
import type { MetricCall } from '../../../metrics/metric-set.ts';
import { spellName } from '../../../sql/dialect.ts';
import { enforcedKeyOf } from '../../../sql/keys.ts';
import { spellTable } from '../../../sql/schema.ts';
import { rowsLabel } from '../../labels.ts';
import type { Check } from '../check.ts';

/** A metric's joins cannot repeat rows, so long as each key that its definitions call unique really is. */
export function repeatedKey(calls: MetricCall[]): Check {
  return async function* ({ view: { schema }, data }) {
    for (const { table, sql } of calls.flatMap(({ trustedKeys }) => trustedKeys)) {
      const enforced = [enforcedKeyOf(table), ...(table.uniqueKeys ?? [])].filter(({ length }) => length > 0);
      if (enforced.some((key) => key.every((name) => sql.includes(spellName(name, schema.dialect))))) continue;
      const from = `${spellTable(table, schema)} AS ${METRIC_ALIAS}`;
      const repeats = await data.fact(
        `SELECT 1 FROM ${from} WHERE (${sql[0]}) IS NOT NULL GROUP BY ${sql.join(', ')} HAVING count(*) > 1 LIMIT 1`,
      );
      if (!repeats?.rows.length) continue;
      yield {
        kind: 'repeated-key',
        warning: `Some ${rowsLabel(table)} are stored more than once under the same key, so whatever belongs to them is counted more than once. An admin should look at ${table.name}.`,
      };
    }
  };
}
