import { spellName } from '../dialect.ts';
import type { Expression, Field, Output, Scope, Source } from '../query/tree.ts';
import { covers, type Span, type Statement } from '../statement.ts';
import { foldedName, type Token, tokenKey, unquoted } from '../tokens.ts';
import { buildExpression, type ExpressionParts } from './build-expression.ts';

/** Whether a bare name may mean one of its scope's outputs, and whether that outranks a column of the same name. */
export type AliasRule = 'never' | 'after-columns' | 'before-columns';

/** The column, output or whole row that a name stands for. It is looked for in its own scope, and then outwards. */
export function resolveName(statement: Statement, scope: Scope, span: Span, aliases: AliasRule): Expression {
  const tokens = statement.tokens.slice(span.from, span.to).filter((_, place) => place % 2 === 0);
  const build = (parts: ExpressionParts, length = tokens.length) =>
    buildExpression(scope, { from: span.from, to: span.from + 2 * length - 1 }, parts);
  const nameAt = (place: number) => {
    const nameToken = tokens[place];
    return {
      kind: 'column',
      name: nameToken ? unquoted(nameToken) : '',
      nameToken,
      qualifier: tokens[place - 1],
    } as const;
  };
  /** The parts after the column's own name are members of a struct, as in `address.city`. */
  const withMembers = (column: Expression, length: number) =>
    tokens.slice(length).reduce((value, token, more) => {
      const at = span.from + 2 * (length + more);
      const member = buildExpression(
        scope,
        { from: at, to: at + 1 },
        { kind: 'literal', value: unquoted(token), type: 'text' },
      );
      return build({ kind: 'operation', operator: '.', operands: [value, member] }, length + more + 1);
    }, column);

  // A schema's name may come before the table's, and a database's before that.
  for (let place = 1; place < Math.min(tokens.length, 4); place += 1) {
    const source = sourceNamed(scope, tokens[place - 1]);
    if (!source) continue;
    const field = fieldNamed(statement, source, tokens[place]) ?? unlistedField(source, tokens[place]);
    return withMembers(
      build({ ...nameAt(place), field, resolution: field ? 'found' : 'missing' }, place + 1),
      place + 1,
    );
  }

  const [first] = tokens;
  const output = tokens.length === 1 && aliases !== 'never' ? outputNamed(scope, first) : undefined;
  if (output && aliases === 'before-columns') return build({ kind: 'alias', output });
  let resolution: 'unknown' | 'missing' = 'missing';
  for (let level: Scope | undefined = scope; level && resolution === 'missing'; level = level.outer) {
    const [field, another] = level.sources.flatMap((source) => {
      const found = fieldNamed(statement, source, first);
      const lacksMembers = tokens.length > 1 && found?.type !== 'unknown';
      return found && !found.isMerged && !lacksMembers && (isVisible(source) || covers(source.spans.on, span))
        ? found
        : [];
    });
    if (field && !another) return withMembers(build({ ...nameAt(0), field, resolution: 'found' }, 1), 1);
    // Some engines take a name that two sources have for the column of that name in the select list.
    if (another && output?.expression.kind === 'column' && !output.alias)
      return build({ ...nameAt(0), field: output.expression.field, resolution: 'ambiguous' });
    if (output) return build({ kind: 'alias', output });
    if (another) return build({ ...nameAt(tokens.length - 1), resolution: 'ambiguous' });
    const [open, more] = level.sources.filter((source) => unlistedField(source, first, false));
    if (open && !more && tokens.length === 1 && !sourceNamed(scope, first)) {
      return build({
        ...nameAt(0),
        field: unlistedField(open, first),
        resolution: open.hasUnknownFields ? 'unknown' : 'found',
      });
    }
    if (open) resolution = 'unknown';
  }
  const source = sourceNamed(scope, tokens.at(-1));
  return source ? build({ kind: 'row', source }) : build({ ...nameAt(tokens.length - 1), resolution });
}

export function outputNamed({ outputs }: Scope, name: Token | undefined): Output | undefined {
  const wanted = foldedName(name);
  const named = outputs.filter((output) => wanted !== '' && output.name.toLowerCase() === wanted);
  return named.find(({ alias }) => alias) ?? named[0];
}

export function sourceNamed(scope: Scope | undefined, name: Token | undefined): Source | undefined {
  if (!scope || !name) return undefined;
  return scope.sources.find((source) => foldedName(source.name) === foldedName(name)) ?? sourceNamed(scope.outer, name);
}

/** Only the ON clause of a SEMI or ANTI join can use the joined table's columns. */
export function isVisible({ join }: Source): boolean {
  return join !== 'semi' && join !== 'anti';
}

/** Case is ignored, unless the source has two columns that differ in nothing else. */
export function fieldNamed({ dialect }: Statement, { fields }: Source, name: Token | undefined): Field | undefined {
  const wanted = foldedName(name);
  const [field, ...more] = fields.filter((one) => one.name.toLowerCase() === wanted);
  return more.find((one) => name && dialect.nameKey(one.name, true) === tokenKey(name, dialect)) ?? field;
}

const unlisted = new WeakMap<Source, Map<string, Field>>();

/** A field that a source has or may have without listing it: a row's id, or a column of a table function. */
function unlistedField(source: Source, name: Token | undefined, isKept = true): Field | undefined {
  const wanted = foldedName(name);
  if (!name || !(source.hasUnknownFields || source.table?.rowIdNames?.includes(wanted))) return undefined;
  const known = unlisted.get(source) ?? new Map<string, Field>();
  const field = known.get(wanted) ?? { source, name: unquoted(name), type: 'unknown' };
  if (isKept) unlisted.set(source, known.set(wanted, field));
  return field;
}

/** The SQL by which a source's own scope names one of its fields. */
export function spellField({ source, name }: Field, { dialect }: Statement): string {
  const column = spellName(name, dialect);
  return source.name ? `${source.name.text}.${column}` : column;
}

/** A reference to a field that the query makes without naming it, as `*` and USING do. */
export function impliedColumn(statement: Statement, scope: Scope, span: Span, field: Field): Expression {
  const parts = { kind: 'column', name: field.name, field, resolution: 'found' } as const;
  return buildExpression(scope, span, { ...parts, impliedSql: spellField(field, statement) });
}
