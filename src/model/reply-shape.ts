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

/** No value has a greatest length: the grammar would end a longer one there, and it would pass for finished. */
const RULES = {
  integer: '"-"? [0-9]+',
  number: '"-"? [0-9]+ ("." [0-9]+)?',
  boolean: '[tT] "rue" | [fF] "alse" | [yY] "es" | [nN] "o"',
  date: '[0-9]{4} "-" [0-9]{2} "-" [0-9]{2}',
  text: '[^"\\\\\\n]+',
};

/**
 * For llama.cpp, in its GBNF. A value may be spelled in each of the ways that a model likes, because a model whose
 * own first word is forbidden falls back on "null".
 */
export function shapeAsGrammar({ type, choices, list }: ReplyShape): string {
  const capitalised = (text: string) => text.replace(/^./u, (first) => first.toUpperCase());
  const spellings = choices?.flatMap((text) =>
    [text, capitalised(text)].map((one) => JSON.stringify(one).slice(1, -1)),
  );
  const value = spellings ? [...new Set(spellings)].map((text) => JSON.stringify(text)).join(' | ') : RULES[type];
  const more = list?.max === undefined ? '*' : `{0,${Math.max(list.max - 1, 0)}}`;
  const many = list && `"[" (quoted (", " quoted)${more})${list.min === 0 ? '?' : ''} "]"`;
  return `root ::= ${many ?? 'value | quoted'} | "null"\nquoted ::= "\\"" value "\\""\nvalue ::= ${value}`;
}
