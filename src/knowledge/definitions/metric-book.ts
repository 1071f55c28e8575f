import { UserError } from '../../core/errors.ts';
import type { Grant } from '../../database/grant.ts';
import { meaningOf, namesToGroupBy } from '../../metrics/describe.ts';
import { readDefinitions, writeDefinitions } from './definitions-file.ts';
import type { DefinitionEditor } from './editor.ts';
import { importDbt } from './import-dbt.ts';
import { exportOwnFile, type ImportMode, importOwnFile } from './own-file.ts';

export interface ListedMetric {
  name: string;
  label?: string;
  meaning: string;
  dimensions: string[];
  /** Why questions cannot use it. */
  fault?: string;
}

/** What admins do with one database's metrics, and with the file that holds all its definitions. */
export class MetricBook {
  readonly #editor: DefinitionEditor;

  constructor(editor: DefinitionEditor) {
    this.#editor = editor;
  }

  /** Takes our own YAML, or dbt's semantic manifest, which always replaces the last one. Resolves to lines for the admin. */
  async import(text: string, mode: ImportMode = 'add'): Promise<string[]> {
    const read = readDefinitions(text);
    return read.kind === 'dbt'
      ? importDbt(this.#editor, read.manifest)
      : importOwnFile(this.#editor, read.file, read.faultAt, mode);
  }

  async export(): Promise<string> {
    return writeDefinitions(await exportOwnFile(this.#editor));
  }

  /** The metrics that a grant allows, and then the others, of which only the name and the reason are given. */
  async list(grant: Grant): Promise<ListedMetric[]> {
    const view = await this.#editor.view(undefined, grant);
    const { layer, offered } = view.metrics;
    const { faults, metrics: unhidden } = await this.#editor.unhidden(await this.#editor.taught());
    const unusable = unhidden.layer.definitions.metrics.filter(
      ({ name, isPrivate }) => !isPrivate && !offered.some((one) => one.name === name),
    );
    const bare = { meaning: '', dimensions: [] };
    return [
      ...offered.map((metric) => ({
        name: metric.name,
        label: metric.label,
        meaning: meaningOf(metric),
        dimensions: namesToGroupBy(layer, metric),
      })),
      ...unusable.map((metric) => ({
        ...bare,
        name: metric.name,
        fault: unhidden.faultOf(metric) ?? 'It needs something that is hidden here.',
      })),
      ...faults.flatMap(({ path: [section, name = ''], message }) =>
        section === 'metrics' ? { ...bare, name, fault: message } : [],
      ),
    ];
  }

  async remove(typed: string): Promise<string> {
    const name = typed.trim().toLowerCase();
    const { metrics } = await this.#editor.unhidden(await this.#editor.taught());
    const users = metrics.layer.definitions.metrics.filter(
      (one) => one.kind === 'derived' && one.inputs.some(({ metric }) => metric === name),
    );
    await this.#editor.change(({ dbt, own }) => {
      const isOwn = Object.hasOwn(own.metrics, name);
      const isFromDbt = dbt.metrics.some((metric) => metric.name === name);
      if (!isOwn && !isFromDbt) throw new UserError(`There is no metric ${name}.`);
      const ownUsers = Object.entries(own.metrics).filter(([, one]) =>
        [one.cumulative, one.conversion?.from, one.conversion?.to].includes(name),
      );
      const needing = [...users.map((one) => one.name), ...ownUsers.map(([user]) => user)];
      if (needing.length > 0 && !(isOwn && isFromDbt))
        throw new UserError(`${name} is used by ${needing.join(', ')}. Remove those first.`);
      if (isOwn)
        return {
          own: { ...own, metrics: Object.fromEntries(Object.entries(own.metrics).filter(([one]) => one !== name)) },
        };
      return { dbt: { ...dbt, metrics: dbt.metrics.filter((metric) => metric.name !== name) } };
    });
    return `Removed the metric ${name}. Examples that call it are set aside for review.`;
  }
}
