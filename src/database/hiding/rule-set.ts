import { parseTableId } from '../../sql/schema.ts';
import type { VisibilityRule } from '../../store/store.ts';
import { looksLikeCredential } from './sensitive-names.ts';

/** Admins' rules, over the default of hiding credentials. A null column means the whole table. */
export class RuleSet {
  readonly #exact = new Map<string, boolean>();
  readonly #hiddenInAnyCase = new Set<string>();

  constructor(rules: VisibilityRule[]) {
    for (const { table, column, visible } of rules) {
      this.#exact.set(key(table, column), visible);
      // So that `ssn` stays hidden when its table is made again with `SSN`.
      if (!visible) this.#hiddenInAnyCase.add(key(table, column).toLowerCase());
    }
  }

  /** `startsHidden` says that the source itself hides it, which holds until an admin shows it. */
  hides(table: string, column: string | null, startsHidden = false): boolean {
    const visible = this.#exact.get(key(table, column));
    if (visible !== undefined) return !visible;
    if (startsHidden || this.#hiddenInAnyCase.has(key(table, column).toLowerCase())) return true;
    return column !== null && looksLikeCredential(column, parseTableId(table, '').name);
  }
}

function key(table: string, column: string | null): string {
  return JSON.stringify([table, column]);
}
