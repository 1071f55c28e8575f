/** What a model is like, apart from where it runs. The prompt and the way of answering are chosen by it. */
export interface ModelProfile {
  /** Chooses the strategy in `answer/strategies`. */
  size: 'large' | 'small';
  /** It was tuned on training lines, and is asked only in their form. */
  isTuned?: boolean;
  /** How much of the model's context window a prompt may fill. */
  promptTokens: number;
  /** The share of `promptTokens` that may go to long lists of stored values and to JSON keys. */
  listShare: number;
  /** Whether worked examples are made up from the database's own names, beside those that people have taught. */
  starterExamples: boolean;
  /** Whether BlendSQL is taught by its rules alone, or with examples on a made-up database too. */
  blendLesson: 'rules' | 'examples';
  /** The most values that the model judges in one call, for BlendSQL. */
  valuesPerCall: number;
  /** When the model is asked for further queries, whose results are compared with that of its first. */
  secondOpinions: 'always' | 'unless-sure' | 'after-repair';
}

export const LARGE_MODEL: ModelProfile = {
  size: 'large',
  promptTokens: 8000,
  listShare: 0.2,
  starterExamples: false,
  blendLesson: 'examples',
  valuesPerCall: 40,
  secondOpinions: 'after-repair',
};

export const SMALL_MODEL: ModelProfile = {
  size: 'small',
  // This is half of the window, because the model's own tokenizer counts higher and repairs add to the prompt.
  promptTokens: 4000,
  // A small model reads slowly, and long lists distract it.
  listShare: 0.05,
  starterExamples: true,
  // Given examples, a small model copies the made-up database's names and misuses LLMJoin.
  blendLesson: 'rules',
  valuesPerCall: 1,
  secondOpinions: 'unless-sure',
};
