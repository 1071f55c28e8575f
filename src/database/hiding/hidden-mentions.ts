import { stemmer } from 'stemmer';
import { type Column, type Schema, type Table, tableId } from '../../sql/schema.ts';
import { targetId } from './find-target.ts';

/** In scripts written without spaces a name may start at any character. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/gu;
/** Room for an ending that the stemmer takes off. */
const ENDING_CHARS = 8;
/** A column called `to` or `from` is not named by every sentence with that word. */
const COMMON_WORD = /^([a-z]{1,2}|from|for|the|and|not|all|when|mean)$/;

/**
 * Finds hidden names in prose, however it writes them: `order_items`, "order item" and "OrderItems" are one name. A
 * name that something visible also has counts only beside its own schema or table.
 */
export class HiddenMentions {
  readonly #visible = new Set<string>();
  readonly #hidden = new Map<string, { id: string; onlyWith?: string }[]>();
  #longest = 0;

  constructor(full: Schema, hidden: ReadonlySet<Table | Column>) {
    if (hidden.size === 0) return;
    const shown = full.tables.filter((table) => !hidden.has(table));
    const shownTables = new Set(shown.map(({ name }) => this.#key(name)));
    for (const part of shown.flatMap((table) => [table, ...table.columns])) {
      if (!hidden.has(part)) this.#visible.add(this.#key(part.name));
    }
    const add = (key: string, id: string, onlyWith?: string) => {
      const known = this.#hidden.get(key) ?? [];
      if (known.push({ id, onlyWith }) === 1) this.#hidden.set(key, known);
    };
    for (const table of full.tables) {
      const tableKey = this.#key(table.name);
      const hasTwin = hidden.has(table) && shownTables.has(tableKey);
      const owner = this.#key(hasTwin ? table.schema : table.name);
      if (hidden.has(table)) add(tableKey, tableId(table, full), hasTwin ? owner : undefined);
      for (const column of table.columns.filter((part) => hidden.has(table) || hidden.has(part))) {
        const key = this.#key(column.name);
        add(
          key,
          targetId({ table, column }, full),
          this.#visible.has(key) || COMMON_WORD.test(key) ? owner : undefined,
        );
      }
    }
  }

  /** The first hidden table or column that the text names. */
  find(text: string): string | undefined {
    if (this.#hidden.size === 0) return undefined;
    const all = words(text);
    const spans: { key: string; start: number; end: number }[] = [];
    for (let start = 0; start < all.length; start += 1) {
      for (let end = start, joined = ''; end < all.length && joined.length < this.#longest + ENDING_CHARS; end += 1) {
        joined += all[end];
        spans.push({ key: stemmer(joined), start, end });
      }
    }
    const keys = new Set(spans.map(({ key }) => key));
    const visible = spans.filter(({ key }) => this.#visible.has(key));
    for (const { key, start, end } of spans) {
      const named = this.#hidden.get(key)?.find(({ onlyWith }) => onlyWith === undefined || keys.has(onlyWith));
      const isInside = (span: (typeof spans)[number]) => span.key !== key && span.start <= start && end <= span.end;
      if (named && !visible.some(isInside)) return named.id;
    }
    return undefined;
  }

  #key(name: string): string {
    const joined = words(name).join('');
    this.#longest = Math.max(this.#longest, joined.length);
    return stemmer(joined);
  }
}

function words(text: string): string[] {
  const folded = text
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize()
    .toLowerCase();
  return folded.replace(UNSPACED, ' $& ').match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}
