import type { Dialect } from '../sql/dialect.ts';
import { keyword, nextToken, type Token, tokenize } from '../sql/tokens.ts';
import { blendError } from './blend-error.ts';

export interface Argument {
  keyword?: string;
  /** As written, with any ingredients in it replaced. */
  sql: string;
  /** Its text, where it is one string in either kind of quotes. */
  text?: string;
}

/** Gives the SQL that stands in for an ingredient. Inner ones come first. */
export type Replace = (name: string, args: Argument[]) => string;

const MAX_DEPTH = 20;
// Tried in this order: a backslash escapes a quote only where SQL's own reading does not end the argument.
const OWN_STRINGS = [/'(?:[^']|'')*'|"(?:[^"]|"")*"/y, /'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*"/sy];

export function isBlendSql(sql: string, dialect: Dialect): boolean {
  const opens = (token: Token) => token.text === '{' && sql[token.end] === '{';
  return sql.includes('{{') && tokenize(sql, dialect).some(opens);
}

/** Replaces each `{{Name(…)}}` that is outside strings, quoted names and comments. All else stays as written. */
export function replaceIngredients(sql: string, dialect: Dialect, replace: Replace): string {
  let position = 0;
  const peek = (from = position) => nextToken(sql, from, dialect);

  function expect(text: string): void {
    const token = peek();
    const found = token ? sql.slice(token.start, token.start + 30) : 'the end of the query';
    if (token?.text !== text) throw blendError(`An ingredient is written {{Name(…)}}. Expected ${text} at: ${found}`);
    position = token.end;
  }

  /** Reads to the end of the text, or within an ingredient to the end of an argument. */
  function readSql(depth: number): string {
    let text = '';
    let brackets = 0;
    for (let token = peek(); token; token = peek()) {
      if (depth > 0 && brackets === 0 && /^[,)}]$/.test(token.text)) break;
      text += sql.slice(position, token.start);
      position = token.end;
      if (token.text === '{' && sql[position] === '{') text += readIngredient(depth + 1);
      else {
        text += token.text;
        brackets += Number(/^[([{]$/.test(token.text)) - Number(/^[)\]}]$/.test(token.text));
      }
    }
    return text.trim();
  }

  function readIngredient(depth: number): string {
    if (depth > MAX_DEPTH) throw blendError(`Ingredients may be nested at most ${MAX_DEPTH} deep.`);
    expect('{');
    const name = peek();
    if (name?.kind !== 'word') throw blendError("An ingredient's name must follow {{.");
    position = name.end;
    expect('(');
    const args: Argument[] = [];
    while (peek() && peek()?.text !== ')') {
      args.push(readArgument(depth));
      if (peek()?.text !== ')') expect(',');
    }
    for (const text of ')}}') expect(text);
    return ` ${replace(name.text, args)} `;
  }

  function readArgument(depth: number): Argument {
    const first = peek();
    const equals = first?.kind === 'word' ? peek(first.end) : undefined;
    const named = equals?.text === '=' ? keyword(first) : undefined;
    if (equals && named) position = equals.end;
    const argument = readString() ?? { sql: readSql(depth) };
    if (!argument.sql) throw blendError('An ingredient has an empty argument.');
    return { ...argument, keyword: named };
  }

  function readString(): Argument | undefined {
    for (const pattern of OWN_STRINGS) {
      pattern.lastIndex = peek()?.start ?? sql.length;
      const written = pattern.exec(sql)?.[0];
      if (!written || !/^[,)]$/.test(peek(pattern.lastIndex)?.text ?? '')) continue;
      position = pattern.lastIndex;
      const quote = written.slice(0, 1);
      return { sql: written, text: written.slice(1, -1).replace(new RegExp(`[\\\\${quote}]${quote}`, 'g'), quote) };
    }
    return undefined;
  }

  return readSql(0);
}
