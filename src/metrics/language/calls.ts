import { QueryError } from '../../sql/query-error.ts';

// Macros and filters are written in the small part of Jinja that dbt uses for them: calls with constant arguments.

export type Value = string | number | boolean | null | Value[] | CallChain;

export interface Call {
  name: string;
  positional: Value[];
  named: Map<string, Value>;
}

/** A call and the calls on its result, as in `Dimension('metric_time').grain('month')`. */
export interface CallChain {
  first: Call;
  rest: Call[];
}

const MAX_DEPTH = 8;
const SPACE = /\s*/y;
const NAME = /[A-Za-z_]\w*(?:\s*\.\s*[A-Za-z_]\w*)*/y;
const NUMBER = /-?\d+(?:\.\d+)?/y;
/** A quote in a string has a backslash before it, as in Jinja, or is doubled, as in SQL. */
const STRING = /'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"/sy;
const CONTROLS: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
const KEYWORD = /[A-Za-z_]\w*\s*=/y;
const CONSTANTS = new Map<string, Value>([
  ['true', true],
  ['false', false],
  ['none', null],
]);

/** A fault in a macro or a filter, which its writer can put right. */
export function metricError(message: string): QueryError {
  return new QueryError('invalid', message);
}

/** Reads `{{ name(…) }}` at a place in a text, and gives the place after it. */
export function readBraces(text: string, start: number): { chain: CallChain; end: number } {
  const reader = new Reader(text, start + (text.startsWith('{{-', start) ? '{{-' : '{{').length);
  const chain = reader.chain(0);
  // Jinja trims the space beside a brace that has a hyphen, which means nothing to SQL.
  reader.expect(/^\s*-/.test(text.slice(reader.at, reader.at + 20)) ? '-}}' : '}}');
  return { chain, end: reader.at };
}

/** Reads a text that is one chain of calls, without braces. */
export function readChain(text: string): CallChain {
  return readBraces(`{{${text}}}`, 0).chain;
}

export function isChain(value: Value | undefined): value is CallChain {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A call's arguments by name. `parameters` are the names that it takes, in their order. */
export function argumentsOf<Name extends string>({ name, positional, named }: Call, parameters: readonly Name[]) {
  const unknown = [...named.keys()].find((given) => !parameters.some((parameter) => parameter === given));
  if (unknown || positional.length > parameters.length) {
    throw metricError(`${name} takes ${parameters.join(', ')}, and not ${unknown ?? 'more arguments than those'}.`);
  }
  const given = (parameter: Name) => named.get(parameter) ?? positional[parameters.indexOf(parameter)] ?? undefined;
  /** One value counts as a list of one. */
  const list = (parameter: Name): Value[] => {
    const value = given(parameter) ?? [];
    return Array.isArray(value) ? value : [value];
  };
  const asText = (parameter: Name, value: Value) => {
    if (typeof value === 'string') return value;
    throw metricError(`In ${name}, ${parameter} must be text in quotes.`);
  };
  return {
    value: given,
    list,
    texts: (parameter: Name) => list(parameter).map((value) => asText(parameter, value)),
    text(parameter: Name) {
      const value = given(parameter);
      return value === undefined ? undefined : asText(parameter, value);
    },
  };
}

class Reader {
  readonly #text: string;
  at: number;

  constructor(text: string, at: number) {
    this.#text = text;
    this.at = at;
  }

  chain(depth: number, name = this.#name()): CallChain {
    const first = this.#call(name, depth);
    const rest: Call[] = [];
    while (this.#skip('.')) rest.push(this.#call(this.#name(), depth));
    return { first, rest };
  }

  expect(symbol: string): void {
    if (!this.#skip(symbol)) throw this.#fault(symbol);
  }

  #call(name: string, depth: number): Call {
    const call: Call = { name, positional: [], named: new Map() };
    this.expect('(');
    this.#items(')', () => {
      const keyword = this.#match(KEYWORD)?.slice(0, -1).trim();
      if (keyword && call.named.has(keyword)) throw metricError(`${name} is given ${keyword} twice.`);
      const value = this.#value(depth + 1);
      if (keyword) call.named.set(keyword, value);
      else call.positional.push(value);
    });
    return call;
  }

  #value(depth: number): Value {
    if (depth > MAX_DEPTH) throw metricError('The macro has too many brackets inside one another.');
    const string = this.#match(STRING);
    if (string) return withoutQuotes(string);
    const number = this.#match(NUMBER);
    if (number) return Number(number);
    if (this.#skip('[')) {
      const items: Value[] = [];
      this.#items(']', () => items.push(this.#value(depth + 1)));
      return items;
    }
    const name = this.#name();
    const constant = CONSTANTS.get(name.toLowerCase());
    return constant === undefined ? this.chain(depth, name) : constant;
  }

  #items(closing: string, read: () => void): void {
    while (!this.#skip(closing)) {
      read();
      if (this.#skip(closing)) return;
      if (!this.#skip(',')) throw this.#fault(`a comma or ${closing}`);
    }
  }

  #name(): string {
    const name = this.#match(NAME);
    if (!name) throw this.#fault('a name, or text in quotes,');
    return name.replace(/\s/g, '');
  }

  #skip(symbol: string): boolean {
    this.#match(SPACE);
    const isThere = this.#text.startsWith(symbol, this.at);
    if (isThere) this.at += symbol.length;
    return isThere;
  }

  #match(pattern: RegExp): string | undefined {
    if (pattern !== SPACE) this.#match(SPACE);
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.#text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  #fault(expected: string): QueryError {
    const near = this.#text.slice(this.at, this.at + 30);
    return metricError(`Between {{ and }}, ${expected} was expected ${near ? `at: ${near}` : 'at the end.'}`);
  }
}

function withoutQuotes(string: string): string {
  const quote = string.charAt(0);
  const escapes = new RegExp(String.raw`\\(['"\\nrt])|${quote}(${quote})`, 'g');
  return string.slice(1, -1).replace(escapes, (_, escaped, doubled) => CONTROLS[escaped] ?? escaped ?? doubled);
}
