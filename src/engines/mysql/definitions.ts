import type { TableName } from '../../sql/schema.ts';
import { foldedText, isName, keyword, type Token, tokenize, unquoted } from '../../sql/tokens.ts';
import { baseDialect } from './dialect.ts';

/** A table, view or routine that the login can see, in any schema. */
export interface StoredObject extends TableName {
  kind: 'table' | 'view' | 'routine';
  /** Null or empty where the login may not read it. */
  source: string | null;
}

/**
 * The catalog changes the escapes in routines and generated columns, so a string may seem to swallow the names after
 * it. A copy without quotes and comment marks goes first, in which every name is a token.
 */
export function withBareNames(sources: string[]): string {
  return [...sources.map((source) => source.replace(/['"`#\\]|--|\/\*/g, ' ')), ...sources].join('\n');
}

/** Stored objects by their names in lower case. */
type ByName = Map<string, StoredObject[]>;

/**
 * The view's SQL, then that of the routines and views behind it. Null if any of it is out of sight. Views for which
 * `isListed` is true are not followed, since hiding follows those by itself.
 */
export function definitionOf(view: StoredObject, byName: ByName, isListed: (view: TableName) => boolean) {
  const reached = new Set([view]);
  const sources: string[] = [];
  for (const { kind, source, schema } of reached) {
    if (!source) return null;
    const used = kind === 'view' ? usedByView(source, schema, byName) : mentionedIn(source, byName);
    if (!used) return null;
    sources.push(source);
    for (const object of used) {
      if (object.kind === 'routine' || (object.kind === 'view' && !isListed(object))) reached.add(object);
    }
  }
  const [own = '', ...behind] = sources;
  return behind.length > 0 ? `${own};\n${withBareNames(behind)}` : own;
}

function mentionedIn(source: string, byName: ByName): StoredObject[] {
  const names = tokenize(withBareNames([source]), baseDialect).filter(isName);
  return names.flatMap((name) => byName.get(foldedText(name)) ?? []);
}

/** The server stores a view in one form: tables as `schema`.`name`, and only stored functions' names in quotes. */
function usedByView(source: string, home: string, byName: ByName): StoredObject[] | null {
  const tokens = tokenize(source, baseDialect);
  const used: StoredObject[] = [];
  // For each open bracket, whether it holds a query, which `EXTRACT(… FROM …)` does not.
  const isQuery = [true];
  for (const [index, token] of tokens.entries()) {
    const word = keyword(token);
    if (word === '(') isQuery.push(false);
    if (word === ')') isQuery.pop();
    if (word === 'select') isQuery[isQuery.length - 1] = true;
    const startsTable = word === 'join' || word === 'straight_join' || (word === 'from' && isQuery.at(-1));
    const name = startsTable ? tableAfter(tokens, index) : routineAt(tokens, index, home);
    if (!name) continue;
    const found = (byName.get(name.name.toLowerCase()) ?? []).filter(
      (object) => object.schema === name.schema && (object.kind !== 'routine') === Boolean(startsTable),
    );
    if (found.length === 0) return null;
    used.push(...found);
  }
  return used;
}

function tableAfter(tokens: Token[], index: number): TableName | undefined {
  let at = index + 1;
  while (keyword(tokens[at]) === '(') at += 1;
  const [schema, dot, name] = tokens.slice(at, at + 3);
  if (!isName(schema) || keyword(dot) !== '.' || !isName(name)) return undefined;
  return { schema: unquoted(schema), name: unquoted(name) };
}

function routineAt(tokens: Token[], index: number, home: string): TableName | undefined {
  const [token, next] = tokens.slice(index, index + 2);
  if (token?.kind !== 'quotedName' || keyword(next) !== '(' || next?.start !== token.end) return undefined;
  const after = tokens.findIndex((other, at) => at > index && keyword(other) === ')') + 1;
  // `name`(a, b) AS (…) is a CTE with a list of columns, and not a call.
  if (keyword(tokens[after]) === 'as' && keyword(tokens[after + 1]) === '(') return undefined;
  const schema = keyword(tokens[index - 1]) === '.' ? tokens[index - 2] : undefined;
  return { schema: schema ? unquoted(schema) : home, name: unquoted(token) };
}
