import { stemmer } from 'stemmer';
import { type Column, type Schema, type Table, tableId } from '../../sql/schema.ts';
import { targetId } from './find-target.ts';

/** In scripts written without spaces a name may start at any character, so each of their characters is a word. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}`;
const LETTER = String.raw`(?![${UNSPACED}])[\p{L}\p{M}\p{N}]`;
/** A capital after a small letter starts a word, as in `orderItems`. */
const WORD = new RegExp(String.raw`[${UNSPACED}]|${LETTER}(?:(?!(?<=\p{Ll})\p{Lu})${LETTER})*`, 'gu');
/** Room for an ending that the stemmer takes off. */
const ENDING_CHARS = 8;
/** How much of the text on each side of a word is read to see how it is used. */
const CONTEXT_CHARS = 40;

const stems = (list: string) => new Set(list.split(/\s+/).map(stemmer));
/** These say nothing about a database, so a column called `value` is not named by every sentence with that word. */
const GENERIC_WORDS = stems(`from for the and not all when mean value key name type kind status state code number date
  time day month year amount total count note comment text data level rate start end`);
/** A table's name after one of these stands by itself. After another word it is part of a phrase: "test accounts". */
const LEADS_A_NAME = stems(`a an the this that these those our their its all any each every no not in into on of to for
  from by with without at via per and or but than as is are was were be has have mean see use join read check copy
  include exclude ignore mirror replace match reference like also out only`);

/** What stands before or after a word that is written as a name: `orders.total`, "the payroll table", `sum(salary)`. */
const BEFORE_A_NAME = /(`|\b(table|view|column|field) ["'“‘]?|\b(sum|avg|min|max|count)\( ?)$/i;
const AFTER_A_NAME = /^(`|["'”’]? (table|view|column|field)s?\b| ?(<>|!=|[<>]=?|= ?['\d])|表)/i;
const BEFORE_A_TABLE =
  /\b(see|joins?|join(s|ed)? (to|with|on)|(is|are|stored|kept|listed) in|(copied|taken|loaded) from) $/i;
const AFTER_A_TABLE = /^ (holds|stores|contains)\b/i;
const AFTER_FROM = /\bFROM $|\bselect\b.*\bfrom $/;

interface Word {
  text: string;
  start: number;
  end: number;
}

/** A run of words in a text, with the key of the name that they would spell. */
interface Phrase {
  key: string;
  start: number;
  end: number;
}

interface HiddenName {
  id: string;
  isTable: boolean;
  /**
   * What makes a phrase with this key a mention. `anywhere`: nothing more. `alone`: that no word before it makes it
   * part of an ordinary phrase. `as-name`: that it is written as a name. `with-owner`: only its owner, because
   * something visible has the same name.
   */
  counts: 'anywhere' | 'alone' | 'as-name' | 'with-owner';
  /** The key of its table or schema. A text that has both names it, however it writes them. */
  owner?: string;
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

  /** `outside` holds those of the `hidden` tables that nobody hid, and that are only not among a channel's own. */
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
        const isOneWord = !/[_\s\d-]|\p{Ll}\p{Lu}/u.test(table.name);
        const isOrdinary = outside.has(table) || this.#visible.has(tableKey) || GENERIC_WORDS.has(tableKey);
        const counts = hasTwin ? 'with-owner' : !isOneWord ? 'anywhere' : isOrdinary ? 'as-name' : 'alone';
        this.#add(tableKey, { id: tableId(table, full), isTable: true, counts, owner: hasTwin ? owner : undefined });
      }
      for (const column of table.columns.filter((part) => hidden.has(table) || hidden.has(part))) {
        const key = this.#key(column.name);
        const isGeneric = /^[a-z]{1,2}$/.test(key) || GENERIC_WORDS.has(key);
        const counts = this.#visible.has(key)
          ? 'with-owner'
          : hidden.has(column) && !isGeneric
            ? 'anywhere'
            : 'as-name';
        const name = { id: targetId({ table, column }, full), isTable: false, counts } as const;
        // Two ordinary words may meet in a sentence by chance, as in "the value of orders".
        const isTelling = hidden.has(column) ? !isGeneric : hasTwin;
        this.#add(key, isTelling ? { ...name, owner } : name);
        // The two together, as in `payroll.bonus` and "the bonus in payroll".
        this.#add(this.#key(`${table.name} ${column.name}`), { ...name, counts: hasTwin ? 'with-owner' : 'as-name' });
        if (counts === 'as-name' && !isGeneric)
          this.#add(this.#key(`${column.name} in ${table.name}`), { ...name, counts: 'anywhere' });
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
        ?.find((name) => (name.owner !== undefined && keys.has(name.owner)) || isMention(text, phrase, name));
      const isInside = ({ key, start, end }: Phrase) =>
        key !== phrase.key && start <= phrase.start && phrase.end <= end;
      if (named && !visible.some(isInside)) return named.id;
    }
    return undefined;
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

  #key(name: string): string {
    const joined = wordsIn(name)
      .map(({ text }) => text)
      .join('');
    this.#longest = Math.max(this.#longest, joined.length);
    return stemmer(joined);
  }
}

function isMention(text: string, phrase: Phrase, { counts, isTable }: HiddenName): boolean {
  if (counts === 'anywhere' || counts === 'with-owner') return counts === 'anywhere';
  const before = text.slice(Math.max(0, phrase.start - CONTEXT_CHARS), phrase.start);
  const after = text.slice(phrase.end, phrase.end + CONTEXT_CHARS);
  const isIdentifier = /\w[._]\w|\p{Ll}\p{Lu}|\p{L}\d/u.test(text.slice(phrase.start, phrase.end));
  const isQualifier = isTable && /^["`]?\.["`]?[\p{L}*]/u.test(after);
  if (isIdentifier || isQualifier || BEFORE_A_NAME.test(before) || AFTER_A_NAME.test(after)) return true;
  if (isTable && (BEFORE_A_TABLE.test(before) || AFTER_FROM.test(before) || AFTER_A_TABLE.test(after))) return true;
  const leading = /([a-z]+) $/i.exec(before)?.[1];
  return counts === 'alone' && (leading === undefined || LEADS_A_NAME.has(stemmer(leading)));
}

/** Each word without case or accents, with its place in the text. */
function wordsIn(text: string): Word[] {
  return [...text.matchAll(WORD)].map(({ 0: written, index }) => ({
    text: written
      .normalize('NFKD')
      .replace(/[\u0300-\u036f]/g, '')
      .normalize()
      .toLowerCase(),
    start: index,
    end: index + written.length,
  }));
}
