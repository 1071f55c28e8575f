/**
 * The parser's tree is plain JSON with hundreds of node types, each `{ kind: { ...fields } }`. Reading it generically
 * means that a type we never heard of cannot hide a table inside it.
 */
export type Node = Record<string, unknown>;

export function asNode(value: unknown): Node | undefined {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Node) : undefined;
}

export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** An expression's kind and fields. Anything else has the kind `''`. */
export function unwrap(value: unknown): [kind: string, fields: Node] {
  const node = asNode(value) ?? {};
  const [kind, other] = Object.keys(node);
  const fields = kind !== undefined && other === undefined && asNode(node[kind]);
  return fields ? [kind, fields] : ['', {}];
}

export function children(value: unknown): unknown[] {
  return typeof value === 'object' && value !== null ? Object.values(value) : [];
}

/** Calls `visit` on every object in the tree. */
export function walk(value: unknown, visit: (node: Node) => void): void {
  const node = asNode(value);
  if (node) visit(node);
  for (const child of children(value)) if (typeof child === 'object') walk(child, visit);
}
