import type { Manifest } from '../../metrics/read/dbt-format.ts';
import { readDbt } from '../../metrics/read/read-dbt.ts';
import { importError } from './definitions-file.ts';
import type { DefinitionEditor } from './editor.ts';
import { lossesBetween } from './side-effects.ts';
import { faultOfMetric, faultyDimensions } from './try-metrics.ts';

const FAULTS_QUOTED = 10;

/** Puts a manifest's metrics in the place of the last one's. Resolves to lines that say what was taken and what was not. */
export async function importDbt(editor: DefinitionEditor, manifest: Manifest): Promise<string[]> {
  const taught = await editor.taught();
  const { definitions, leftOut } = readDbt(manifest, await editor.database.admin.fullSchema());
  const alone = () => ({ ...taught, dbt: definitions, own: { metrics: {}, dimensions: {} } });

  const first = await editor.view(alone());
  for (const model of definitions.models) {
    const faults = await faultyDimensions(first, model);
    model.dimensions = model.dimensions.filter((dimension) => !faults.has(dimension));
    for (const [{ name }, fault] of faults) leftOut.push(`dimension ${name} of ${model.name}: ${fault}`);
  }
  const [view, unhidden] = [await editor.view(alone()), await editor.unhidden(alone())];
  const faulty = new Set<string>();
  for (const { name } of definitions.metrics) {
    const fault = await faultOfMetric(view, unhidden.metrics, name);
    if (!fault) continue;
    faulty.add(name);
    leftOut.push(`metric ${name}: ${fault}`);
  }
  const metrics = definitions.metrics.filter(({ name }) => !faulty.has(name));
  if (metrics.length === 0) {
    throw importError(
      ['The manifest has no metric that works on this database.', ...leftOut.slice(0, FAULTS_QUOTED)].join('\n'),
    );
  }
  const savedQueries = definitions.savedQueries.filter(({ name, query }) => {
    const missing = query.metrics.find((wanted) => !metrics.some((metric) => metric.name === wanted));
    if (missing) leftOut.push(`saved query ${name}: There is no metric ${missing}.`);
    return !missing;
  });

  const before = await editor.view();
  await editor.change({ dbt: { ...definitions, metrics, savedQueries } });
  const overruled = metrics.filter(({ name }) => Object.hasOwn(taught.own.metrics, name));
  const listed = (what: string, some: { name: string }[]) =>
    some.length > 0 ? `${what}: ${some.map(({ name }) => name).join(', ')}.` : [];
  return [
    `Imported metrics: ${metrics.length}, saved queries: ${savedQueries.length}. Left out: ${leftOut.length}.`,
    ...leftOut,
    ...lossesBetween(before, await editor.view()),
    listed('Your own definition is used in the place of dbt’s for', overruled),
  ].flat();
}
