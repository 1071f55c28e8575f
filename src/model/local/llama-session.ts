import { availableParallelism } from 'node:os';
import {
  type ChatHistoryItem,
  type ChatWrapper,
  getLlama,
  JinjaTemplateChatWrapper,
  type Llama,
  type LlamaContextSequence,
  LlamaGrammarEvaluationState,
  LlamaLogLevel,
  type LlamaModel,
  resolveChatWrapper,
  type Token,
} from 'node-llama-cpp';
import { type Completion, type CompletionRequest, type Message, ModelError } from '../model.ts';
import { shapeAsGrammar } from '../reply-shape.ts';
import { Sequences } from './sequences.ts';

/** A prompt is read this much at a time, and can be cancelled between batches. */
const BATCH_TOKENS = 256;

/** A loaded model. It takes one request at a time. */
export class LlamaSession {
  readonly #llama: Llama;
  readonly #model: LlamaModel;
  readonly #sequences: Sequences;
  readonly #chatWrapper: ChatWrapper;
  #tokensRead = 0;

  static async load(modelPath: string, threads?: number): Promise<LlamaSession> {
    const llama = await getLlama({ build: 'never', progressLogs: false, logLevel: LlamaLogLevel.disabled });
    try {
      return new LlamaSession(llama, await llama.loadModel({ modelPath }), threads);
    } catch (error) {
      await llama.dispose();
      throw error;
    }
  }

  private constructor(llama: Llama, model: LlamaModel, threads: number | undefined) {
    this.#llama = llama;
    this.#model = model;
    this.#sequences = new Sequences(model, {
      batchSize: BATCH_TOKENS,
      // On a CPU it reads long prompts a tenth faster, but writes a third slower, and most prompts are already read.
      flashAttention: llama.gpu ? 'auto' : false,
      // The library's default is at least 4, and threads beyond the cores slow llama.cpp severalfold.
      threads: threads ?? Math.min(availableParallelism(), Math.max(llama.cpuMathCores, 4)),
    });
    // The file's own template is the one that the model was trained with; the library's stock ones only resemble it.
    const template = model.fileInfo.metadata.tokenizer.chat_template;
    this.#chatWrapper = template ? new JinjaTemplateChatWrapper({ template }) : resolveChatWrapper(model);
  }

  async generate(
    { messages, signal, isComplete, shape }: CompletionRequest,
    maxReplyTokens: number,
  ): Promise<Completion> {
    const prompt = this.#tokenize(messages);
    const sequence = await this.#sequences.take(messages, prompt.length + maxReplyTokens + 1);
    // A full context would make the library drop the start of the prompt without a word.
    const roomTokens = sequence.contextSize - prompt.length - 1;
    if (roomTokens <= 0) throw promptTooLong();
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
      if (reply.length === maxReplyTokens)
        throw cutOff({ promptTokens: prompt.length, completionTokens: reply.length });
      reply.push(next.token);
      chances.push([model.detokenize([next.token]), next.confidence]);
      // All at once, because one character can span several tokens.
      text = model.detokenize(reply);
      if (isComplete?.(text)) break;
      if (reply.length === roomTokens) throw promptTooLong();
    }
    if (!text.trim()) {
      throw new ModelError(
        'unavailable',
        'The local model wrote nothing. Reword the question, or change ASKROWS_MODEL.',
      );
    }
    return { text, chances, promptTokens: prompt.length, completionTokens: reply.length };
  }

  /** How many tokens the model has read, leaving out those that it kept from an earlier prompt. */
  get tokensRead(): number {
    return this.#tokensRead;
  }

  async close(): Promise<void> {
    await this.#llama.dispose();
  }

  /** Only the template's own markers become special tokens. The same characters in a message stay text. */
  #tokenize(messages: Message[]): Token[] {
    const chatHistory = messages.map(
      ({ role, content }): ChatHistoryItem =>
        role === 'assistant' ? { type: 'model', response: [content] } : { type: role, text: content },
    );
    chatHistory.push({ type: 'model', response: [] });
    return this.#chatWrapper.generateContextState({ chatHistory }).contextText.tokenize(this.#model.tokenizer);
  }

  async #read(sequence: LlamaContextSequence, tokens: Token[], signal: AbortSignal | undefined): Promise<void> {
    // Only the common prefix is kept. Shifting later tokens into place would let one question colour the next.
    await sequence.adaptStateToTokens(tokens, false);
    this.#tokensRead += tokens.length - sequence.nextTokenIndex;
    for (let at = sequence.nextTokenIndex; at < tokens.length; at += BATCH_TOKENS) {
      signal?.throwIfAborted();
      await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(at, at + BATCH_TOKENS));
    }
  }
}

function promptTooLong(): ModelError {
  return new ModelError('prompt-too-long', 'The prompt is too long for the local model. Lower ASKROWS_PROMPT_TOKENS.');
}

function cutOff(spent: ModelError['spent']): ModelError {
  const error = new ModelError(
    'cut-off',
    "The local model's reply ran on too long, so it was not used. Reword the question, or raise ASKROWS_MODEL_REPLY_TOKENS.",
  );
  return Object.assign(error, { spent });
}
