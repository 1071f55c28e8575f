import { stemmer } from 'stemmer';
import { fold } from '../../core/text.ts';
import { UNSPACED } from '../../core/words.ts';
import { type Column, type Schema, type Table, tableId } from '../../sql/schema.ts';
import { targetId } from './rules.ts';

/** In scripts written without spaces a name may start at any character, so each of their characters is a word. */
const LETTER = String.raw`(?!${UNSPACED.source})[\p{L}\p{M}\p{N}]`;
/** A capital after a small letter starts a word, as in `orderItems`. */
const WORD = new RegExp(String.raw`${UNSPACED.source}|${LETTER}(?:(?!(?<=\p{Ll})\p{Lu})${LETTER})*`, 'gu');
/** A phrase may be this much longer than a name, for a suffix that the stemmer takes off. */
const ENDING_CHARS = 8;
/** How much of the text on each side of a word is read to see how it is used. */
const CONTEXT_CHARS = 70;

const stems = (list: string) => new Set(list.split(/\s+/).map(stemmer));
/** These say nothing about a database, so a column called `value` is not named by every sentence with that word. */
const GENERIC_WORDS = stems(`from for the and not all when mean value key name type kind status state code number date
  time day month year amount total count note comment text data level rate start end`);
/** A table's name after one of these stands by itself. After another word it is part of a phrase: "test accounts". */
const LEADS_A_NAME = stems(`a an the this that these those our their its all any each every no not in into on of to for
  from by with without at via per and or but than as is are was were be has have mean see use join read check copy
  include exclude ignore mirror replace match reference like also out only`);

/** What stands before or after a word that is written as a name: "the payroll table", `payroll.bonus`, `sum(bonus)`. */
const WRITTEN_AS = {
  table: {
    before:
      /\b(table|see|joins?|join(s|ed)? (to|with|on)|(is|are|stored|kept|listed) in|(copied|taken|loaded) from|select\b.*\bfrom) ["'`“‘]?$/i,
    after: /^(["`]?\.["`]?[\p{L}*]|["'`”’]? (tables?|view|holds|stores|contains)\b|表)/iu,
  },
  column: {
    before: /\b(column ["'`“‘]?|(sum|avg|min|max|count)\( ?)$/i,
    after: /^(["'`”’]? (column|field)s?\b| ?(<>|!=|[<>]=?|= ?['\d]))/i,
  },
};
/** The table in `payroll.bonus`, and in "the bonus in payroll". */
const TABLE_BEFORE = /([\p{L}\p{N}_]+)["`]?\.["`]?$/u;
const TABLE_AFTER = /^ in ([\p{L}\p{N}_]+)/u;
const IDENTIFIER = /\w_\w|\p{Ll}\p{Lu}|\p{L}\d/u;

/** A run of words in a text, with the key of the name that they would spell. */
interface Phrase {
  key: string;
  start: number;
  end: number;
}

interface HiddenName {
  id: string;
  part: 'table' | 'column';
  /**
   * Where a phrase that spells this name counts as a mention of it.
   * - `anywhere`: always.
   * - `alone`: as with `as-name`, and also where the word before it does not make it an ordinary phrase.
   * - `as-name`: as with `as-part`, and also where it is spelled as an identifier, such as `base_pay`.
   * - `as-part`: where the words around it show that it is a table or column, as in "the payroll table".
   * - `with-owner`: only together with its owner, since something visible of the same kind has the same name.
   */
  counts: 'anywhere' | 'alone' | 'as-name' | 'as-part' | 'with-owner';
  /** The key of its table, or of its schema if a visible table has the same name. */
  owner: string;
  /** Whether the owner counts wherever it is in the text, and not only beside this name. */
  isOwnerEnough: boolean;
}

/**
 * Finds hidden names in prose. Case, accents, separators and English endings are ignored, so `order_items`, "order
 * item" and "OrderItems" are one name.
 *
 * Many names are also ordinary words, and "leave out test accounts" tells nothing about a table called `accounts`.
 * What was hidden on purpose is therefore found wherever its name stands by itself. What is merely out of reach, such
 * as the columns of a hidden table or a table outside a channel's own, is found only where it is written as a name.
 */
export class HiddenMentions {
  readonly #visible = new Set<string>();
  readonly #hidden = new Map<string, HiddenName[]>();
  #longest = 0;

  /** `outside` holds those of the `hidden` tables that no rule hides, and that only lie outside the grant. */
  constructor(full: Schema, hidden: ReadonlySet<Table | Column>, outside: ReadonlySet<Table> = new Set()) {
    if (hidden.size === 0) return;
    const shown = full.tables.filter((table) => !hidden.has(table));
    const shownTables = new Set(shown.map(({ name }) => this.#key(name)));
    for (const part of shown.flatMap((table) => [table, ...table.columns])) {
      if (!hidden.has(part)) this.#visible.add(this.#key(part.name));
    }
    for (const table of full.tables) {
      const tableKey = this.#key(table.name);
      const hasTwin = hidden.has(table) && shownTables.has(tableKey);
      const owner = this.#key(hasTwin ? table.schema : table.name);
      if (hidden.has(table)) {
        const counts = hasTwin ? 'with-owner' : this.#whereTableCounts(table, outside.has(table));
        this.#add(tableKey, { id: tableId(table, full), part: 'table', counts, owner, isOwnerEnough: hasTwin });
      }
      for (const column of table.columns.filter((part) => hidden.has(table) || hidden.has(part))) {
        const key = this.#key(column.name);
        // Two ordinary words may meet in a sentence by chance, as in "the value of orders".
        const isTelling = hidden.has(column) && !isGeneric(key);
        const counts = this.#visible.has(key) ? 'with-owner' : isTelling ? 'anywhere' : 'as-name';
        const id = targetId({ table, column }, full);
        this.#add(key, { id, part: 'column', counts, owner, isOwnerEnough: isTelling });
      }
    }
  }

  /** The first hidden table or column that the text names. */
  find(text: string): string | undefined {
    if (this.#hidden.size === 0) return undefined;
    const phrases = this.#phrases(text);
    const keys = new Set(phrases.map(({ key }) => key));
    const visible = phrases.filter(({ key }) => this.#visible.has(key));
    for (const phrase of phrases) {
      const named = this.#hidden
        .get(phrase.key)
        ?.find((name) => (name.isOwnerEnough && keys.has(name.owner)) || isMention(text, phrase, name));
      const isInside = ({ key, start, end }: Phrase) =>
        key !== phrase.key && start <= phrase.start && phrase.end <= end && !text.slice(start, end).includes('.');
      if (named && !visible.some(isInside)) return named.id;
    }
    return undefined;
  }

  #whereTableCounts({ name }: Table, isOutside: boolean): HiddenName['counts'] {
    const key = keyOf(name);
    if (this.#visible.has(key)) return 'as-part';
    if (/[_\s\d-]|\p{Ll}\p{Lu}/u.test(name)) return 'anywhere';
    return isOutside || isGeneric(key) ? 'as-name' : 'alone';
  }

  #phrases(text: string): Phrase[] {
    const all = wordsIn(text);
    return all.flatMap(({ start }, first) => {
      const phrases: Phrase[] = [];
      let joined = '';
      for (const word of all.slice(first, first + this.#longest)) {
        if (joined.length >= this.#longest + ENDING_CHARS) break;
        joined += word.text;
        phrases.push({ key: stemmer(joined), start, end: word.end });
      }
      return phrases;
    });
  }

  #add(key: string, name: HiddenName): void {
    const known = this.#hidden.get(key) ?? [];
    if (known.push(name) === 1) this.#hidden.set(key, known);
  }

  /** A name's key. Phrases in a text need be no longer than the longest of these. */
  #key(name: string): string {
    const key = keyOf(name);
    this.#longest = Math.max(this.#longest, key.length);
    return key;
  }
}

function isMention(text: string, { key, start, end }: Phrase, { counts, part, owner }: HiddenName): boolean {
  if (counts === 'anywhere') return true;
  const before = text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  const after = text.slice(end, end + CONTEXT_CHARS);
  const tables = [TABLE_BEFORE.exec(before)?.[1], isGeneric(key) ? undefined : TABLE_AFTER.exec(after)?.[1]];
  if (part === 'column' && tables.some((table) => table !== undefined && keyOf(table) === owner)) return true;
  if (counts === 'with-owner') return false;
  if (WRITTEN_AS[part].before.test(before) || WRITTEN_AS[part].after.test(after)) return true;
  if (counts === 'as-part') return false;
  if (IDENTIFIER.test(text.slice(start, end)) || before.endsWith('`')) return true;
  const leading = /([a-z]+) $/i.exec(before)?.[1];
  return counts === 'alone' && (leading === undefined || LEADS_A_NAME.has(stemmer(leading)));
}

function isGeneric(key: string): boolean {
  return /^[a-z]{1,2}$/.test(key) || GENERIC_WORDS.has(key);
}

function keyOf(name: string): string {
  return stemmer(
    wordsIn(name)
      .map(({ text }) => text)
      .join(''),
  );
}

/** Each word without case or accents, with its place in the text. */
function wordsIn(text: string) {
  return [...text.matchAll(WORD)].map(({ 0: written, index }) => ({
    text: fold(written),
    start: index,
    end: index + written.length,
  }));
}
