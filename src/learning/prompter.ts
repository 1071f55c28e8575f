import { Profiles } from '../catalog/profiles.ts';
import { TableRanker } from '../catalog/table-ranker.ts';
import type { DatabaseView } from '../database/database.ts';
import type { Message } from '../model/model.ts';
import { buildPrompt } from '../prompt/build-prompt.ts';
import type { Day } from '../prompt/wording.ts';
import type { Schema } from '../sql/schema.ts';
import type { Store } from '../store/store.ts';
import { UserError } from '../user-error.ts';
import { ExampleFinder } from './example-finder.ts';

export interface PromptSettings {
  budgetTokens: number;
  lowCardinality: number;
}

export const MAX_QUESTION_CHARS = 4000;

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
    const ranked = this.#ranker(schema).rank(question, examples[0]?.usage.tables);
    const profiles = await known.profiles.load(view, ranked);
    return buildPrompt({
      schema,
      ranked,
      profiles,
      question,
      today,
      examples,
      budgetTokens: this.#settings.budgetTokens,
    });
  }

  #knowledge(database: string) {
    const known = this.#databases.get(database) ?? {
      profiles: new Profiles(this.#store.cache, this.#settings.lowCardinality),
      examples: new ExampleFinder(this.#store.examples),
    };
    this.#databases.set(database, known);
    return known;
  }

  #ranker(schema: Schema): TableRanker {
    const ranker = this.#rankers.get(schema) ?? new TableRanker(schema);
    this.#rankers.set(schema, ranker);
    return ranker;
  }
}
