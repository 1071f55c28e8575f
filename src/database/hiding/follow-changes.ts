import type { KnownTable, VisibilityRule } from '../../store/visibility.ts';
import type { RuleSet } from './rule-set.ts';

export interface Followed {
  /** Rules that hide whatever may be hidden data under a new name. */
  withheld: VisibilityRule[];
  /** The tables to compare with next time. */
  known: KnownTable[];
}

/**
 * A rule names its column, so a rename would slip past it. When something hidden goes missing, whatever turns up in
 * its place is hidden too, for an admin to show. The missing thing is remembered until then, however long that takes.
 */
export function followChanges(before: KnownTable[], now: KnownTable[], rules: RuleSet): Followed {
  const earlier = new Map(before.map((known) => [known.table, known]));
  const present = new Set(now.map(({ table }) => table));
  const hiddenIn = ({ table, columns }: KnownTable) => columns.filter((column) => rules.hides(table, column));
  const missing = before.filter(
    (known) => !present.has(known.table) && (rules.hides(known.table, null) || hiddenIn(known).length > 0),
  );

  const withheld: VisibilityRule[] = [];
  const withhold = (table: string, column: string | null) => withheld.push({ table, column, visible: false });

  function followColumns(old: KnownTable, { table, columns }: KnownTable): KnownTable {
    const hidden = hiddenIn(old);
    const kept = old.columns.filter((column) => columns.includes(column));
    const added = columns.filter((column) => !old.columns.includes(column));
    const gone = hidden.filter((column) => !kept.includes(column));
    // Renaming keeps a column's place, so this notices one that handed its name to another.
    const moved = hidden.filter((column) => columns.indexOf(column) !== old.columns.indexOf(column));
    const keptNow = columns.filter((column) => kept.includes(column));
    const displacing = keptNow.filter((column, index) => column !== kept[index] && hidden.includes(kept[index] ?? ''));
    for (const column of [...(moved.length > 0 ? added : []), ...displacing]) withhold(table, column);
    return { table, columns: added.length > 0 ? columns : [...columns, ...gone] };
  }

  const known = now.map((table) => {
    const own = earlier.get(table.table);
    const changed = own?.columns.join('\0') !== table.columns.join('\0');
    for (const old of missing) {
      const isNew = !old.isMissing;
      // A copy may have been made before the original went. A match in width alone counts only at that moment.
      const isSuccessor = sharesNames(old, table)
        ? changed || isNew
        : !own && isNew && old.columns.length === table.columns.length;
      if (!isSuccessor) continue;
      if (rules.hides(old.table, null)) withhold(table.table, null);
      for (const column of hiddenIn(old)) if (table.columns.includes(column)) withhold(table.table, column);
      if (changed) followColumns(old, table);
    }
    return own && changed ? followColumns(own, table) : table;
  });
  return { withheld, known: [...known, ...missing.map((old) => ({ ...old, isMissing: true }))] };
}

function sharesNames(old: KnownTable, table: KnownTable): boolean {
  const names = new Set(old.columns.map((column) => column.toLowerCase()));
  const shared = table.columns.filter((column) => names.has(column.toLowerCase())).length;
  return shared > old.columns.length / 2;
}
