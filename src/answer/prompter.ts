import { Catalog } from '../catalog/catalog.ts';
import type { Background } from '../catalog/table-cache.ts';
import { UserError } from '../core/errors.ts';
import { MAX_QUESTION_CHARS } from '../core/text.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { type ExampleFilter, ExampleFinder } from '../knowledge/examples/example-finder.ts';
import { usableExample } from '../knowledge/examples/usable-example.ts';
import { NoteFinder } from '../knowledge/notes/note-finder.ts';
import { fitPrompt, type PromptExample, type PromptParts } from '../prompt/build-prompt.ts';
import { bareSchemaTokens, TABLES_WITH_VALUES } from '../prompt/fit-schema.ts';
import { otherPrompts } from '../prompt/small-model/opinion-prompts.ts';
import { starterExamples } from '../prompt/small-model/starter-examples.ts';
import type { Day } from '../prompt/wording.ts';
import { type Table, tableId } from '../sql/schema.ts';
import { exampleId, type Pair } from '../store/examples/pairs.ts';
import type { Used, Warning } from '../store/outcome.ts';
import type { Store } from '../store/store.ts';
import type { Prompts } from './strategies/write-query.ts';

export interface PromptSettings {
  budgetTokens: number;
  /** The most values that are listed for a column. Without it, that depends on the room in the budget. */
  lowCardinality?: number;
  /** Whether the model needs help that a strong one does not. */
  isSmallModel?: boolean;
}

export interface PromptExtras extends ExampleFilter {
  /** Notes for this question alone. */
  notes?: string[];
  /** The answer that this question continues or repeats. It stands nearest to the question. */
  precedent?: Pair;
}

/** The share of the budget for longer lists and JSON keys. A small model is slow to read, and easily distracted. */
const LIST_SHARE = { strong: 0.2, small: 0.05 };

export function checkQuestion(question: string): void {
  if (!question.trim()) throw new UserError('The question is empty.');
  if (question.length > MAX_QUESTION_CHARS) {
    throw new UserError(`The question is longer than the limit of ${MAX_QUESTION_CHARS} characters.`);
  }
}

/** Gathers what is known about a database into the prompts for a question, and keeps that knowledge warm. */
export class Prompter {
  readonly #store: Store;
  readonly #settings: PromptSettings;
  readonly #databases = new Map<string, { catalog: Catalog; examples: ExampleFinder; notes: NoteFinder }>();
  #background?: Background;

  constructor(store: Store, settings: PromptSettings) {
    this.#store = store;
    this.#settings = settings;
  }

  /**
   * For a process that keeps running. From now on a question waits only so long for a table's values, and uses older
   * ones while newer ones are read. Without this, a question waits for all that it needs.
   */
  readInBackground(background: Background): void {
    this.#background = background;
  }

  /** Reads a database's values before any question needs them. */
  prepare(view: DatabaseView): Promise<void> {
    return this.#knowledge(view.name).catalog.prepare(view, this.#background?.signal);
  }

  /** `warnings` are for the answer, and say what the prompts had to go without. */
  async prompts(
    view: DatabaseView,
    question: string,
    today: Day,
    extras: PromptExtras = {},
  ): Promise<Prompts & { used: Used; warnings: Warning[] }> {
    const parts = await this.parts(view, question, today, extras);
    const { isSmallModel = false } = this.#settings;
    const { messages, shown } = fitPrompt(parts);
    // A small model's second opinion sees them all.
    const examples = [...new Set((isSmallModel ? parts.examples : shown).flatMap(({ id }) => id ?? []))];
    const notes = await this.#knowledge(view.name).notes.shownIn(view, parts.notes, messages[0]?.content ?? '');
    const warnings = [...parts.noteWarnings];
    const tables = parts.unread.map((table) => tableId(table, view.schema));
    if (tables.length > 0) warnings.push({ kind: 'samples-unread', tables });
    return { first: messages, others: otherPrompts(parts, isSmallModel), used: { examples, notes }, warnings };
  }

  async parts(
    view: DatabaseView,
    question: string,
    today: Day,
    extras: PromptExtras = {},
  ): Promise<PromptParts & { unread: Table[]; noteWarnings: Warning[] }> {
    const { schema } = view;
    checkQuestion(question);
    if (schema.tables.length === 0) throw new UserError('The database has no tables, or all of them are hidden.');

    const { budgetTokens, isSmallModel = false } = this.#settings;
    const known = this.#knowledge(view.name);
    const examples = await known.examples.nearest(view, question, extras);
    const precedent = extras.precedent && (await usableExample(view, extras.precedent));
    const nearest =
      precedent && !('problem' in precedent) ? [{ ...precedent, id: exampleId(view.name, precedent) }] : [];
    const notes = await known.notes.find(view, question);
    const matched = [...notes.matched, ...(extras.notes ?? [])];
    const isWhole = bareSchemaTokens(schema) <= budgetTokens;
    const shown = isWhole ? schema.tables.length : 2 * TABLES_WITH_VALUES;
    const found = await known.catalog.lookUp(view, {
      question,
      notes: [...notes.defining, ...(extras.notes ?? [])],
      proven: (nearest[0] ?? examples[0])?.usage.tables,
      shown,
      background: this.#background,
    });

    const canBlend = view.sharing === 'rows';
    if (isSmallModel) {
      const tables = isWhole ? schema.tables : found.ranked.slice(0, 1);
      examples.push(
        ...(await runnable(
          view,
          starterExamples({ schema, tables, profiles: found.profiles, canBlend, question }),
          today,
        )),
      );
    }
    const lesson = !canBlend ? 'none' : isSmallModel ? 'rules' : 'examples';
    return {
      ...found,
      schema,
      lesson,
      question,
      today,
      examples: [...nearest, ...examples],
      notes: { stable: notes.stable, matched },
      noteWarnings: notes.warnings,
      budgetTokens,
      listTokens: budgetTokens * LIST_SHARE[isSmallModel ? 'small' : 'strong'],
    };
  }

  #knowledge(database: string) {
    const known = this.#databases.get(database) ?? {
      catalog: new Catalog(this.#store.cache, this.#settings.lowCardinality),
      examples: new ExampleFinder(this.#store.examples),
      notes: new NoteFinder(this.#store, this.#settings.budgetTokens),
    };
    this.#databases.set(database, known);
    return known;
  }
}

/** They show the date and do not use it. Otherwise a small model filters on it. */
async function runnable(
  view: DatabaseView,
  pairs: { question: string; sql: string }[],
  day: Day,
): Promise<PromptExample[]> {
  const examples: PromptExample[] = [];
  for (const pair of pairs) {
    const usable = await usableExample(view, pair);
    if (!('problem' in usable)) examples.push({ ...usable, day });
  }
  return examples;
}
