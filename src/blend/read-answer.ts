import { z } from 'zod';
import type { Value } from '../catalog/profile-table.ts';
import { withoutThinking } from '../prompt/read-reply.ts';
import { type Answer, type AnswerType, compilePattern } from './answer-type.ts';

const NO_ANSWER = /^(null\.?|-)$/i;
const NUMBER = /^[-+]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?$|^[-+]?\.\d+$/;

/** Checks a reply against its type. Undefined when it does not fit; null when the model says that it has no answer. */
export function readAnswer(reply: string, type: AnswerType, input?: string | null): Answer | undefined {
  const text = unwrap(withoutThinking(reply), type);
  const one = type.options && readValue(text, type, input);
  if (!one && NO_ANSWER.test(bare(text))) return null;
  const isWhole =
    type.isLong || type.scalar === 'json' || (type.scalar === 'text' && input === undefined && !type.options);
  if (!type.list) return one ?? readValue(isWhole ? text : (text.split('\n')[0] ?? ''), type, input);

  const array = z.array(z.union([z.string(), z.number(), z.boolean(), z.null()])).safeParse(parseJson(text)).data;
  // `100,200` may be one number or two.
  if (!array && !one && /^\d{1,3}(,\d{3})+$/.test(text)) return undefined;
  // Otherwise a comma between digits belongs to a number.
  const parts =
    array?.flatMap((item) => item?.toString() ?? []) ??
    text
      .replace(/^\[|\]$/g, '')
      .split(/[;\n]|,(?!\d{3}\b)/)
      .filter((part) => part.trim());
  const values = one ? [one] : parts.map((part) => readValue(part.replace(/^\s*[-*•] /, ''), type, input));
  const fits = values.length >= type.list.min && values.length <= (type.list.max ?? values.length);
  return fits && values.every((value) => value !== undefined) ? values : undefined;
}

/** An endpoint that was given a schema replies `{"answer": …}`. */
function unwrap(reply: string, type: AnswerType): string {
  const text = reply
    .replaceAll('\0', '')
    .trim()
    .replace(/^```\w*\n(.*?)\n?```$/s, '$1');
  const written = type.scalar === 'json' ? undefined : /^\{\s*"answer"\s*:\s*(.*?)\s*\}$/s.exec(text)?.[1];
  // Only a string is decoded, so that a number keeps its digits.
  const decoded = parseJson(written ?? text);
  return typeof decoded === 'string' && type.scalar !== 'json' ? decoded : (written ?? text);
}

function readValue(written: string, type: AnswerType, input?: string | null): Value | undefined {
  const text = bare(written);
  if (type.pattern !== undefined && !compilePattern(type.pattern).matches(text)) return undefined;
  if (type.options) return nearest(written, type.options, (option) => option.text);
  switch (type.scalar) {
    case 'boolean': {
      const word = /^(?:(true|yes|false|no)(?:[.,!:].*)?|([tfyn01])\.?)$/is.exec(text);
      return word ? { type: 'boolean', text: String(/^[ty1]/i.test(word[1] ?? word[2] ?? '')) } : undefined;
    }
    case 'integer':
    case 'number': {
      const number = text.replace(/\.$/, '');
      const digits = number
        .replace(/[+,]/g, '')
        .replace(/\.0+$/, '')
        .replace(/^(-?)0*(?=\d)|^(-?)(?=\.)/, (_, a, b) => a ?? `${b}0`);
      return NUMBER.test(number) && (type.scalar === 'number' || !digits.includes('.'))
        ? { type: 'number', text: digits }
        : undefined;
    }
    case 'date':
      return z.iso.date().safeParse(text).success ? { type: 'date', text } : undefined;
    case 'json': {
      const value = parseJson(written);
      const fits = value !== undefined && z.fromJSONSchema({ ...type.jsonSchema }).safeParse(value).success;
      return fits ? { type: 'text', text: written } : undefined;
    }
    case 'substring':
      return text && input?.includes(text) ? { type: 'text', text } : undefined;
    default:
      // "Billing" must equal the 'billing' that the query compares it with.
      return text ? { type: 'text', text: nearest(written, type.hints ?? [], (hint) => hint) ?? text } : undefined;
  }
}

/** The same text, or else the only one that differs just in case, quotes, outer spaces or a full stop. */
function nearest<T>(written: string, candidates: T[], textOf: (candidate: T) => string): T | undefined {
  const loose = (text: string) => bare(bare(text).replace(/\.$/, '')).toLowerCase();
  const exact =
    candidates.find((one) => textOf(one) === written) ?? candidates.find((one) => textOf(one) === bare(written));
  const wanted = loose(written);
  const close = exact === undefined ? candidates.filter((one) => loose(textOf(one)) === wanted) : [exact];
  return close.length === 1 ? close[0] : undefined;
}

function bare(text: string): string {
  return text
    .trim()
    .replace(/^(?:"([^"]*)"|'(.*)'|`(.*)`|\*\*(.*)\*\*|“(.*)”)$/s, '$1$2$3$4$5')
    .trim();
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
