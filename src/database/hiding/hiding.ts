import { type Schema, tableId } from '../../sql/schema.ts';
import type { Store, VisibilityRule } from '../../store/store.ts';
import { UserError } from '../../user-error.ts';
import { allTargets, findTarget, targetId } from './find-target.ts';
import { followChanges } from './follow-changes.ts';
import { RuleSet } from './rule-set.ts';
import { type VisibleSchema, visibleSchema } from './visible-schema.ts';

/** Additions to the full schema, made before its hidden parts are taken out. `key` changes when they would. */
export interface Overlay {
  key: string;
  lay(plain: VisibleSchema): Promise<Schema>;
}

/** What is hidden in one database. Rules are read on every use, as another process may have changed them. */
export class Hiding {
  readonly #store: Store;
  readonly #database: string;
  readonly #overlaid = new WeakMap<VisibleSchema, { key: string; visible: VisibleSchema }>();
  #followed?: Schema;
  #last?: { full: Schema; rules: string; byPatterns: Map<string, VisibleSchema> };

  constructor(store: Store, database: string) {
    this.#store = store;
    this.#database = database;
  }

  /** The same object for as long as the schema, the rules and the overlay stay the same. */
  async apply(full: Schema, only: string[] | null, overlay?: Overlay): Promise<VisibleSchema> {
    const rules = await this.#rules(full);
    const text = JSON.stringify(rules);
    if (this.#last?.full !== full || this.#last.rules !== text)
      this.#last = { full, rules: text, byPatterns: new Map() };
    const key = JSON.stringify(only);
    const visible = this.#last.byPatterns.get(key) ?? visibleSchema(full, new RuleSet(rules), only);
    this.#last.byPatterns.set(key, visible);
    if (!overlay) return visible;

    const known = this.#overlaid.get(visible);
    if (known?.key === overlay.key) return known.visible;
    const laid = await overlay.lay(visible);
    const overlaid = laid === full ? visible : visibleSchema(laid, new RuleSet(rules), only);
    this.#overlaid.set(visible, { key: overlay.key, visible: overlaid });
    return overlaid;
  }

  /** Resolves to a sentence for the admin. */
  async set(full: Schema, typed: string, visible: boolean): Promise<string> {
    const target = findTarget(typed, full);
    const name = targetId(target, full);
    const rule = { table: tableId(target.table, full), column: target.column?.name ?? null, visible };
    const rules = await this.#rules(full);
    const before = hiddenNames(full, rules);
    const after = hiddenNames(full, [...rules.filter((r) => r.table !== rule.table || r.column !== rule.column), rule]);
    if (visible && after.includes(name)) {
      throw new UserError(
        `${name} is made from hidden data, so it stays hidden until that is shown. Hidden now: ${after
          .filter((other) => other !== name)
          .slice(0, 20)
          .join(', ')}.`,
      );
    }

    await this.#store.visibility.set(this.#database, [rule]);
    if (!visible) await this.#store.cache.clear(this.#database);
    if (visible && target.column && after.includes(rule.table)) return `${name} will show once ${rule.table} does.`;
    const [more, fewer] = visible ? [before, after] : [after, before];
    const others = more.filter((other) => other !== name && !other.startsWith(`${name}.`) && !fewer.includes(other));
    const also = others.length > 0 ? ` So is what draws on it: ${others.join(', ')}.` : '';
    return `${name} is ${visible ? 'visible' : 'hidden'}.${also}`;
  }

  async list(full: Schema): Promise<string[]> {
    return hiddenNames(full, await this.#rules(full));
  }

  async #rules(full: Schema): Promise<VisibilityRule[]> {
    const { visibility } = this.#store;
    if (this.#followed !== full) {
      const now = full.tables.map((table) => ({
        table: tableId(table, full),
        columns: table.columns.map((column) => column.name),
      }));
      const before = await visibility.knownTables(this.#database);
      const rules = new RuleSet(await visibility.list(this.#database));
      const { withheld, known } = followChanges(before ?? now, now, rules);
      if (JSON.stringify(known) !== JSON.stringify(before)) await visibility.set(this.#database, withheld, known);
      this.#followed = full;
    }
    return visibility.list(this.#database);
  }
}

function hiddenNames(full: Schema, rules: VisibilityRule[]): string[] {
  const { hidden } = visibleSchema(full, new RuleSet(rules));
  return allTargets(full)
    .filter(({ table, column }) => hidden.has(column ?? table))
    .map((target) => targetId(target, full));
}
