/** A place inside the JSON documents of a column. */
export interface JsonField {
  /** Such as `$.items[*].sku`. */
  path: string;
  /** The last key in the path. It is empty for the items of an array at the top. */
  key: string;
  /** The distinct strings that were found there. */
  texts: string[];
  /** How many times the path occurs. */
  count: number;
}

const MAX_DEPTH = 6;

/** Every path to a value in those of the texts that are JSON objects or arrays, in the order of first appearance. */
export function jsonFields(texts: string[]): JsonField[] {
  const fields = new Map<string, { key: string; texts: Set<string>; count: number }>();

  function visit(value: unknown, path: string, key: string, depth: number): void {
    const isNested = typeof value === 'object' && value !== null && depth < MAX_DEPTH;
    if (isNested && Array.isArray(value)) {
      for (const item of value) visit(item, `${path}[*]`, key, depth + 1);
    } else if (isNested) {
      for (const [name, inner] of Object.entries(value)) {
        const step = /^[\p{L}_][\p{L}\d_]*$/u.test(name) ? name : JSON.stringify(name);
        visit(inner, `${path}.${step}`, name, depth + 1);
      }
    } else {
      const field = fields.get(path) ?? { key, texts: new Set(), count: 0 };
      fields.set(path, field);
      field.count += 1;
      if (typeof value === 'string' && value !== '') field.texts.add(value);
    }
  }

  for (const text of texts) {
    const document = parsed(text);
    if (document) visit(document, '$', '', 0);
  }
  return Array.from(fields, ([path, field]) => ({ ...field, path, texts: [...field.texts] }));
}

function parsed(text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
