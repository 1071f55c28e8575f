import { MAX_QUESTION_CHARS } from '../answer/question-limit.ts';
import { Profiles } from '../catalog/profiles.ts';
import { TableRanker } from '../catalog/table-ranker.ts';
import type { DatabaseView } from '../database/database-view.ts';
import type { Message } from '../model/model.ts';
import { buildPrompt } from '../prompt/build-prompt.ts';
import { bareSchemaTokens, TABLES_WITH_VALUES } from '../prompt/fit-schema.ts';
import { starterExamples } from '../prompt/starter-examples.ts';
import type { Day } from '../prompt/wording.ts';
import type { Schema } from '../sql/schema.ts';
import type { Store } from '../store/store.ts';
import { UserError } from '../user-error.ts';
import { ExampleFinder } from './example-finder.ts';
import { usableExample } from './usable-example.ts';

export interface PromptSettings {
  budgetTokens: number;
  lowCardinality: number;
  /** Whether the model needs help that a strong one does not. */
  isSmallModel?: boolean;
}

/** Gathers what is known about a database into the prompt for a question, and keeps that knowledge warm. */
export class Prompter {
  readonly #store: Store;
  readonly #settings: PromptSettings;
  readonly #databases = new Map<string, { profiles: Profiles; examples: ExampleFinder }>();
  readonly #rankers = new WeakMap<Schema, TableRanker>();

  constructor(store: Store, settings: PromptSettings) {
    this.#store = store;
    this.#settings = settings;
  }

  async prompt(view: DatabaseView, question: string, today: Day): Promise<Message[]> {
    const { schema } = view;
    if (!question.trim()) throw new UserError('The question is empty.');
    if (question.length > MAX_QUESTION_CHARS) {
      throw new UserError(`The question is longer than the limit of ${MAX_QUESTION_CHARS} characters.`);
    }
    if (schema.tables.length === 0) throw new UserError('The database has no tables, or all of them are hidden.');

    const known = this.#knowledge(view.name);
    const examples = await known.examples.nearest(view, question);
    const { budgetTokens, isSmallModel } = this.#settings;
    const ranker = this.#ranker(view);
    const rank = () => ranker.rank(question, examples[0]?.usage.tables);

    // Of a schema that will be narrowed, only the likeliest tables need values that are current.
    const shown = bareSchemaTokens(schema) <= budgetTokens ? schema.tables.length : 2 * TABLES_WITH_VALUES;
    const wanted = rank().filter((table, place) => place < shown || !ranker.knowsValuesOf(table));
    const loaded = await known.profiles.load(view, wanted);
    ranker.addValues(loaded);
    const ranked = rank();
    const profiles = new Map([...(await known.profiles.load(view, ranked.slice(0, shown), 0)), ...loaded]);
    const canBlend = view.sharing === 'rows';
    if (isSmallModel && examples.length === 0) {
      const tables = shown === schema.tables.length ? schema.tables : ranked.slice(0, 1);
      for (const pair of starterExamples({ schema, tables, profiles, canBlend })) {
        const usable = await usableExample(view, pair);
        // They show the date and do not use it. Otherwise a small model filters on it.
        if (!('problem' in usable)) examples.push({ ...usable, day: today });
      }
    }
    const lesson = !canBlend ? 'none' : isSmallModel ? 'rules' : 'examples';
    return buildPrompt({ schema, ranked, profiles, lesson, question, today, examples, budgetTokens });
  }

  #knowledge(database: string) {
    const known = this.#databases.get(database) ?? {
      profiles: new Profiles(this.#store.cache, this.#settings.lowCardinality),
      examples: new ExampleFinder(this.#store.examples),
    };
    this.#databases.set(database, known);
    return known;
  }

  #ranker({ schema }: DatabaseView): TableRanker {
    const ranker = this.#rankers.get(schema) ?? new TableRanker(schema);
    this.#rankers.set(schema, ranker);
    return ranker;
  }
}
