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

export interface ExampleFilter {
  /** Examples that this question must not see. */
  leaveOut?: (example: Example) => boolean;
  /** Where the answer will be posted. A model can repeat an example, so other private conversations' stay out. */
  channelId?: string;
}

/** Finds the examples of one database that are nearest to a question. */
export class ExampleFinder {
  readonly #examples: Examples;
  #loaded?: { revision: string; list: Example[]; index: MiniSearch; confined: Map<string, string[]> };

  constructor(examples: Examples) {
    this.#examples = examples;
  }

  /** The nearest first. Only those that would run today, so that none can bring back a hidden name. */
  async nearest(
    view: DatabaseView,
    question: string,
    { leaveOut, channelId }: ExampleFilter = {},
  ): Promise<PromptExample[]> {
    const { list, index, confined } = await this.#load(view.name);
    const mayTeachHere = ({ id }: Example) =>
      channelId === undefined || (confined.get(id)?.includes(channelId) ?? true);
    const hits = index.search(question, {
      boostDocument: (id) => (list[id]?.level === 'verified' ? VERIFIED_BOOST : 1),
    });
    const found: PromptExample[] = [];
    for (const example of hits
      .flatMap(({ id }) => list[id] ?? [])
      .filter((one) => mayTeachHere(one) && !leaveOut?.(one))
      .slice(0, TRIED)) {
      if (!mayBeShared(view, example)) continue;
      const usable = await usableExample(view, example);
      if (!('problem' in usable) && found.push({ ...usable, id: example.id }) === SHOWN) break;
    }
    return found;
  }

  async #load(database: string) {
    const revision = await this.#examples.revision(database);
    if (this.#loaded?.revision === revision) return this.#loaded;
    const list = await this.#examples.list(database);
    const index = new MiniSearch({ fields: ['question'], tokenize: searchWords });
    index.addAll(list.map(({ question }, id) => ({ id, question })));
    this.#loaded = { revision, list, index, confined: await this.#examples.confined(database) };
    return this.#loaded;
  }
}
