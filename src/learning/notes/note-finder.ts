import MiniSearch from 'minisearch';
import type { Used } from '../../answer/outcome.ts';
import { searchWords } from '../../catalog/words.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { countTokens } from '../../prompt/count-tokens.ts';
import type { Schema } from '../../sql/schema.ts';
import type { Store } from '../../store/store.ts';

const BUDGET_TOKENS = 600;
const MATCHED = 5;
const TERM_BOOST = 3;
/** What a definition defines comes before such a word or mark. */
const TERM = /^(.{1,60}?)(?:\s(?:means?|refers? to|is|are)\s|[:=：]|是|指|とは)/su;

interface Loaded {
  revision: string | undefined;
  notes: { id: string; text: string; tokens: number }[];
  /** The admins' own, which reach a prompt as comments in its schema. */
  descriptions: Used['notes'];
  /** Only when they are too many to show them all. */
  index?: MiniSearch;
}

/** Finds the admins' definitions that a question's prompt should hold. One serves any number of databases. */
export class NoteFinder {
  readonly #store: Store;
  // By schema, which changes with what is hidden.
  readonly #loaded = new WeakMap<Schema, Loaded>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** `stable` is the same for every question, and `matched` has the nearest first. One of the two is empty. */
  async find(view: DatabaseView, question: string): Promise<{ stable: string[]; matched: string[] }> {
    const { notes, index } = await this.#load(view);
    if (!index) return { stable: notes.map(({ text }) => text), matched: [] };
    const matched: string[] = [];
    let room = BUDGET_TOKENS;
    for (const note of index.search(question, { boost: { term: TERM_BOOST } }).flatMap(({ id }) => notes[id] ?? [])) {
      // The nearest is shown however long it is.
      if (matched.length > 0 && note.tokens > room) continue;
      room -= note.tokens;
      if (matched.push(note.text) === MATCHED) break;
    }
    return { stable: [], matched };
  }

  /** The notes behind a prompt, given what `find` chose for it and its system message. */
  async shownIn(
    view: DatabaseView,
    found: { stable: string[]; matched: string[] },
    system: string,
  ): Promise<Used['notes']> {
    const { notes, descriptions } = await this.#load(view);
    const chosen = new Set([...found.stable, ...found.matched]);
    const shown = [
      ...notes.filter(({ text }) => chosen.has(text)),
      ...descriptions.filter(({ text }) => system.includes(text)),
    ];
    return shown.map(({ id, text }) => ({ id, text }));
  }

  async #load(view: DatabaseView): Promise<Loaded> {
    const revision = await this.#store.notes.revision(view.name);
    const known = this.#loaded.get(view.schema);
    if (known && known.revision === revision) return known;
    const all = await this.#store.notes.list(view.name);
    const descriptions = all.flatMap((note) => (note.kind === 'description' && note.source === 'admin' ? note : []));
    const notes = all.flatMap((note) =>
      note.kind === 'definition' && !view.hiddenNameIn(note.text)
        ? { id: note.id, text: note.text, tokens: countTokens(note.text) }
        : [],
    );
    const loaded: Loaded = { revision, notes, descriptions };
    if (notes.reduce((sum, { tokens }) => sum + tokens, 0) > BUDGET_TOKENS) {
      loaded.index = new MiniSearch({ fields: ['term', 'text'], tokenize: searchWords });
      loaded.index.addAll(notes.map(({ text }, id) => ({ id, text, term: TERM.exec(text)?.[1] })));
    }
    this.#loaded.set(view.schema, loaded);
    return loaded;
  }
}
