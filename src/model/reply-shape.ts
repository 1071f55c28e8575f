/** The form of a reply that is one value, a list of values, or null. */
export interface ReplyShape {
  type: 'text' | 'integer' | 'number' | 'boolean' | 'date';
  choices?: string[];
  list?: { min: number; max?: number };
}

/** OpenAI's strict mode takes this many choices, and no control characters or quotes in them. */
const MAX_CHOICES = 250;
const JSON_TYPES = { text: 'string', date: 'string', integer: 'integer', number: 'number', boolean: 'boolean' };

/** For an endpoint, which then replies `{"answer": …}`: strict mode wants an object at the root. */
export function shapeAsJsonSchema({ type, choices, list }: ReplyShape): Record<string, unknown> {
  const listed = choices && choices.length <= MAX_CHOICES && !choices.some((choice) => /["\\\p{Cc}]/u.test(choice));
  const value = choices ? { type: 'string', enum: listed ? choices : undefined } : { type: JSON_TYPES[type] };
  const answer = { anyOf: [list ? { type: 'array', items: value } : value, { type: 'null' }] };
  return { type: 'object', properties: { answer }, required: ['answer'], additionalProperties: false };
}

const RULES = {
  integer: '"-"? [0-9]{1,20}',
  number: '"-"? [0-9]{1,20} ("." [0-9]{1,20})?',
  boolean: '"true" | "false"',
  date: '[0-9]{4} "-" [0-9]{2} "-" [0-9]{2}',
  // The opening quote keeps a small model from starting on a sentence.
  text: '"\\"" [^"\\\\\\n]{1,300} "\\""',
};

/** For llama.cpp, in its GBNF. */
export function shapeAsGrammar({ type, choices, list }: ReplyShape): string {
  const value = choices?.map((choice) => JSON.stringify(JSON.stringify(choice))).join(' | ') ?? RULES[type];
  const item = type === 'date' && list ? '"\\"" value "\\""' : 'value';
  const root = list
    ? `"[" (${item} (", " ${item}){0,${(list.max ?? 50) - 1}})${list.min === 0 ? '?' : ''} "]"`
    : 'value';
  return `root ::= ${list?.max === 0 ? '"[]"' : root} | "null"\nvalue ::= ${value}`;
}
