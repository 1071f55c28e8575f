import MiniSearch from 'minisearch';
import { searchWords } from '../catalog/words.ts';
import type { DatabaseView } from '../database/database-view.ts';
import type { PromptExample } from '../prompt/build-prompt.ts';
import type { Examples } from '../store/examples.ts';
import type { Example } from '../store/store.ts';
import { mayBeShared, usableExample } from './usable-example.ts';

const SHOWN = 3;
/** Bounds the work when a change to the schema has broken many examples. */
const TRIED = 12;
const VERIFIED_BOOST = 1.3;

/** Finds the examples of one database that are nearest to a question. */
export class ExampleFinder {
  readonly #examples: Examples;
  #loaded?: { revision: string; list: Example[]; index: MiniSearch };

  constructor(examples: Examples) {
    this.#examples = examples;
  }

  /** The nearest first. Only those that would run today, so that none can bring back a hidden name. */
  async nearest(
    view: DatabaseView,
    question: string,
    leaveOut?: (example: Example) => boolean,
  ): Promise<PromptExample[]> {
    const { list, index } = await this.#load(view.name);
    const hits = index.search(question, {
      boostDocument: (id) => (list[id]?.level === 'verified' ? VERIFIED_BOOST : 1),
    });
    const found: PromptExample[] = [];
    for (const example of hits
      .flatMap(({ id }) => list[id] ?? [])
      .filter((one) => !leaveOut?.(one))
      .slice(0, TRIED)) {
      if (!mayBeShared(view, example)) continue;
      const usable = await usableExample(view, example);
      if (!('problem' in usable) && found.push(usable) === SHOWN) break;
    }
    return found;
  }

  async #load(database: string) {
    const revision = await this.#examples.revision(database);
    if (this.#loaded?.revision === revision) return this.#loaded;
    const list = await this.#examples.list(database);
    const index = new MiniSearch({ fields: ['question'], tokenize: searchWords });
    index.addAll(list.map(({ question }, id) => ({ id, question })));
    this.#loaded = { revision, list, index };
    return this.#loaded;
  }
}
