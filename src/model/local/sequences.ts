import type { LlamaContextOptions, LlamaContextSequence, LlamaModel } from 'node-llama-cpp';
import type { Message } from '../model.ts';

/** SmolLM2's whole window, at a cost of 1.6 GB. Models with longer windows would take far more. */
const MAX_CONTEXT_TOKENS = 8192;
/** A sequence that has to grow starts again, so it is made with room to spare. */
const STEP_TOKENS = 2048;
const MAX_SEQUENCES = 4;
const KIND_CHARS = 20;

/**
 * A sequence of tokens for each kind of prompt, told apart by how it starts. With only one, a second opinion or an
 * ingredient would push out the schema, which takes half a minute to read again.
 */
export class Sequences {
  readonly #model: LlamaModel;
  readonly #options: LlamaContextOptions;
  /** The one used last comes last. */
  readonly #byKind = new Map<string, LlamaContextSequence>();

  constructor(model: LlamaModel, options: LlamaContextOptions) {
    this.#model = model;
    this.#options = options;
  }

  /** It has room for `tokens`, unless the window is smaller than that. */
  async take(messages: Message[], tokens: number): Promise<LlamaContextSequence> {
    const kind = messages[0]?.role === 'system' ? messages[0].content.slice(0, KIND_CHARS) : '';
    const window = Math.min(MAX_CONTEXT_TOKENS, this.#model.trainContextSize);
    const size = Math.min(Math.ceil((tokens * 1.2) / STEP_TOKENS) * STEP_TOKENS, window);
    let sequence = this.#byKind.get(kind);
    if (!sequence || sequence.contextSize < Math.min(tokens, window)) {
      const [oldest = kind] = this.#byKind.keys();
      const spent = !sequence && this.#byKind.size === MAX_SEQUENCES ? oldest : kind;
      await this.#byKind.get(spent)?.context.dispose();
      this.#byKind.delete(spent);
      sequence = (await this.#model.createContext({ ...this.#options, contextSize: { max: size } })).getSequence();
    }
    this.#byKind.delete(kind);
    this.#byKind.set(kind, sequence);
    return sequence;
  }
}
