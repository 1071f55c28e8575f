import { columnsOf, type Group, type Plan, select, type Values } from './plan.ts';

/**
 * Puts values in one step, with a row for each group that any of them has. A full join would split the NULL group, and
 * MySQL has none, so the steps are stacked and grouped again.
 */
export function sideBySide(plan: Plan, all: Values[], groups: Group[]): Values[] {
  const [first, ...others] = new Set(all.map(({ step }) => step));
  if (!first || others.length === 0) return all;
  const keys = columnsOf(groups);
  const nameOf = (values: Values) => `m${all.indexOf(values)}`;
  const inStep = (step: string) => all.filter((values) => values.step === step);
  let names = inStep(first).map(nameOf);
  let stacked = select([...keys, ...inStep(first).map((one) => `${one.column} AS ${nameOf(one)}`)], { from: first });
  // Each is added to the stack by itself, since PostgreSQL takes a column of nothing but NULLs for text.
  for (const step of others) {
    const added = inStep(step);
    const above = select([...keys, ...names, ...added.map((one) => `NULL AS ${nameOf(one)}`)], {
      from: plan.step(stacked),
    });
    const below = select([...keys, ...names.map(() => 'NULL'), ...added.map(({ column }) => column)], { from: step });
    stacked = `${above} UNION ALL ${below}`;
    names = [...names, ...added.map(nameOf)];
  }
  const items = [...keys, ...names.map((name) => `MAX(${name}) AS ${name}`)];
  const step = plan.step(select(items, { from: plan.step(stacked), groupBy: keys }));
  return all.map((values) => ({ step, column: nameOf(values), fill: values.fill }));
}
