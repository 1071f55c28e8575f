import { availableParallelism } from 'node:os';
import {
  getLlama,
  type Llama,
  type LlamaContextOptions,
  type LlamaContextSequence,
  LlamaGrammarEvaluationState,
  LlamaLogLevel,
  type LlamaModel,
  type Token,
} from 'node-llama-cpp';
import { type Completion, type CompletionRequest, type Message, ModelError, type ReplyShape } from '../model.ts';
import { type ChatFormat, chatFormatOf } from './chat-format.ts';
import { type SavedPromptSettings, SavedPrompts } from './saved-prompts.ts';

/** A prompt is read this much at a time, and can be cancelled between batches. */
const BATCH_TOKENS = 256;

/** A window of this size takes 0.6 to 1.6 GB, by the model, and a CPU would take many minutes to fill a longer one. */
const MAX_CONTEXT_TOKENS = 8192;
/** A context that is too small must be replaced, losing what it has read, so sizes are rounded up to this. */
const STEP_TOKENS = 2048;
/** A follow-up can take five kinds of prompt: one to restate it, one to ask if it has an answer, and three for queries. */
const MAX_SEQUENCES = 5;
/** Prompts whose system messages start with the same characters are of one kind. */
const KIND_CHARS = 20;
/** A shorter start of a prompt is read again in a few seconds, and is not saved. */
const LEAST_SAVED_TOKENS = 200;
const CUT_OFF =
  "The local model's reply ran on too long, so it was not used. Reword the question, or raise ASKROWS_MODEL_REPLY_TOKENS.";
const EMPTY = 'The local model wrote nothing. Reword the question, or change ASKROWS_MODEL.';

interface SessionOptions {
  /** Tells the model's file from any other, and from an earlier one of the same name. */
  identity: string;
  threads?: number;
  savedPrompts?: SavedPromptSettings;
}

/** A loaded model. It takes one request at a time. */
export class LlamaSession {
  readonly #llama: Llama;
  readonly #model: LlamaModel;
  readonly #contextOptions: LlamaContextOptions;
  readonly #tokenize: ChatFormat;
  readonly #savedPrompts?: SavedPrompts;
  /** The system message that each sequence read last. */
  readonly #systems = new WeakMap<LlamaContextSequence, string>();
  /** A sequence, with the tokens that it has read, for each kind of prompt. The least recently used is first. */
  readonly #sequences = new Map<string, LlamaContextSequence>();
  /** How many tokens the model has read, leaving out those that it kept from an earlier prompt. */
  tokensRead = 0;

  static async load(modelPath: string, options: SessionOptions): Promise<LlamaSession> {
    const llama = await getLlama({ build: 'never', progressLogs: false, logLevel: LlamaLogLevel.disabled });
    try {
      return new LlamaSession(llama, await llama.loadModel({ modelPath }), options);
    } catch (error) {
      await llama.dispose();
      throw error;
    }
  }

  private constructor(llama: Llama, model: LlamaModel, { identity, threads, savedPrompts }: SessionOptions) {
    this.#llama = llama;
    this.#model = model;
    this.#contextOptions = {
      batchSize: BATCH_TOKENS,
      // On a CPU, flash attention reads long prompts a tenth faster, but writes a third slower, and most prompts are
      // already read.
      flashAttention: llama.gpu ? 'auto' : false,
      // The library's default is at least 4, and threads beyond the cores slow llama.cpp severalfold.
      threads: threads ?? Math.min(availableParallelism(), Math.max(llama.cpuMathCores, 4)),
    };
    this.#tokenize = chatFormatOf(model);
    const runtime = [identity, llama.llamaCppRelease.release, llama.gpu];
    this.#savedPrompts = savedPrompts && new SavedPrompts(savedPrompts, JSON.stringify(runtime));
  }

  async generate(request: CompletionRequest, maxReplyTokens: number): Promise<Completion> {
    const { messages, signal, isComplete, shape } = request;
    const prompt = this.#tokenize(messages);
    const sequence = await this.#sequenceFor(messages, prompt.length + maxReplyTokens + 1);
    // A full context would make the library drop the start of the prompt silently.
    const roomTokens = sequence.contextSize - prompt.length - 1;
    if (roomTokens <= 0) throw promptTooLong();
    await this.#readStart(sequence, messages, prompt, signal);
    await this.#read(sequence, prompt.slice(0, -1), signal);

    const model = this.#model;
    const grammar = shape && (await this.#llama.createGrammar({ grammar: shapeAsGrammar(shape) }));
    const grammarEvaluationState = grammar && new LlamaGrammarEvaluationState({ model, grammar });
    const reply: Token[] = [];
    const chances: Completion['chances'] = [];
    let text = '';
    const options = { temperature: 0, grammarEvaluationState };
    for await (const next of sequence.evaluateWithMetadata(prompt.slice(-1), { confidence: true }, options)) {
      signal?.throwIfAborted();
      if (reply.length === maxReplyTokens) {
        const spent = { promptTokens: prompt.length, completionTokens: reply.length };
        throw new ModelError('cut-off', CUT_OFF, { spent });
      }
      reply.push(next.token);
      chances.push([model.detokenize([next.token]), next.confidence]);
      // The whole reply is decoded each time, because one character can span several tokens.
      text = model.detokenize(reply);
      if (isComplete?.(text)) break;
      if (reply.length === roomTokens) throw promptTooLong();
    }
    if (!text.trim()) throw new ModelError('unavailable', EMPTY);
    return { text, chances, promptTokens: prompt.length, completionTokens: reply.length };
  }

  async close(): Promise<void> {
    await this.#llama.dispose();
  }

  /**
   * Returns the sequence for this kind of prompt, with room for `tokens` unless the model's window is smaller. With
   * only one, a second opinion or an ingredient would push out the schema, which takes half a minute to read again.
   */
  async #sequenceFor(messages: Message[], tokens: number): Promise<LlamaContextSequence> {
    const kind = messages[0]?.role === 'system' ? messages[0].content.slice(0, KIND_CHARS) : '';
    const window = Math.min(MAX_CONTEXT_TOKENS, this.#model.trainContextSize);
    const size = Math.min(Math.ceil((tokens * 1.2) / STEP_TOKENS) * STEP_TOKENS, window);
    let sequence = this.#sequences.get(kind);
    if (!sequence || sequence.contextSize < Math.min(tokens, window)) {
      const [oldest = kind] = this.#sequences.keys();
      const evicted = !sequence && this.#sequences.size === MAX_SEQUENCES ? oldest : kind;
      await this.#sequences.get(evicted)?.context.dispose();
      this.#sequences.delete(evicted);
      sequence = (
        await this.#model.createContext({ ...this.#contextOptions, contextSize: { max: size } })
      ).getSequence();
    }
    this.#sequences.delete(kind);
    this.#sequences.set(kind, sequence);
    return sequence;
  }

  /** Loads the work on all that comes before the last message or, the first time, does that work and saves it. */
  async #readStart(sequence: LlamaContextSequence, messages: Message[], prompt: Token[], signal?: AbortSignal) {
    const [first] = messages;
    if (!this.#savedPrompts || first?.role !== 'system' || this.#systems.get(sequence) === first.content) return;
    this.#systems.delete(sequence);
    if (!(await this.#savedPrompts.load(first.content, sequence))) {
      const unasked = this.#tokenize([...messages.slice(0, -1), { role: 'user', content: '\u0001' }]);
      const start = prompt.slice(
        0,
        prompt.findIndex((token, at) => token !== unasked[at]),
      );
      if (start.length < LEAST_SAVED_TOKENS) return;
      await this.#read(sequence, start, signal);
      await this.#savedPrompts.save(first.content, sequence);
    }
    this.#systems.set(sequence, first.content);
  }

  async #read(sequence: LlamaContextSequence, tokens: Token[], signal: AbortSignal | undefined): Promise<void> {
    // Only the common prefix is kept. Shifting later tokens into place would let one question affect the next.
    await sequence.adaptStateToTokens(tokens, false);
    this.tokensRead += tokens.length - sequence.nextTokenIndex;
    for (let at = sequence.nextTokenIndex; at < tokens.length; at += BATCH_TOKENS) {
      signal?.throwIfAborted();
      await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(at, at + BATCH_TOKENS));
    }
  }
}

function promptTooLong(): ModelError {
  return new ModelError('prompt-too-long', 'The prompt is too long for the local model. Lower ASKROWS_PROMPT_TOKENS.');
}

/** No rule limits a value's length, since the grammar would cut a longer value short, and it would look finished. */
const RULES = {
  integer: '"-"? [0-9]+',
  number: '"-"? [0-9]+ ("." [0-9]+)?',
  boolean: '[tT] "rue" | [fF] "alse" | [yY] "es" | [nN] "o"',
  date: '[0-9]{4} "-" [0-9]{2} "-" [0-9]{2}',
  text: '[^"\\\\\\n]+',
};

/**
 * A reply's shape as a grammar in llama.cpp's GBNF. It allows several spellings of a value (`red`, `Red`, `"red"`),
 * because a model whose preferred spelling is forbidden falls back on "null".
 */
function shapeAsGrammar({ type, choices, list }: ReplyShape): string {
  const capitalised = (text: string) => text.replace(/^./u, (first) => first.toUpperCase());
  const spellings = choices?.flatMap((text) =>
    [text, capitalised(text)].map((one) => JSON.stringify(one).slice(1, -1)),
  );
  const value = spellings ? [...new Set(spellings)].map((text) => JSON.stringify(text)).join(' | ') : RULES[type];
  const more = list?.max === undefined ? '*' : `{0,${Math.max(list.max - 1, 0)}}`;
  const many = list && `"[" (quoted (", " quoted)${more})${list.min === 0 ? '?' : ''} "]"`;
  return `root ::= ${many ?? 'value | quoted'} | "null"\nquoted ::= "\\"" value "\\""\nvalue ::= ${value}`;
}
