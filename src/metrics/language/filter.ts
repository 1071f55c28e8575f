import type { Dialect } from '../../sql/dialect.ts';
import { embeddable, Statement } from '../../sql/statement.ts';
import { nextToken, type Token } from '../../sql/tokens.ts';
import { argumentsOf, type CallChain, metricError, readBraces } from './calls.ts';
import { LINK, type Reference, readReference, referenceNamed } from './references.ts';

/** One condition: pieces of SQL, with the dimensions, entities and metrics that stand between them. */
export type Filter = (string | Reference)[];

/** While a template is cut into its conditions, each call is replaced by a name that starts with this. */
const PLACE = 'askrows_reference_';

/** Reads a template such as `{{ Dimension('plan__tier') }} = 'pro'`. Each part of it that AND joins is a filter. */
export function readFilters(template: string, dialect: Dialect): Filter[] {
  const references: Reference[] = [];
  let sql = '';
  let at = 0;
  for (let token = nextToken(template, at, dialect); token; token = nextToken(template, at, dialect)) {
    if (template.startsWith('{{', token.start)) {
      const { chain, end } = readBraces(template, token.start);
      checkHops(chain);
      sql += ` ${PLACE}${references.push(readReference(chain)) - 1} `;
      at = end;
    } else if (template.startsWith('{#', token.start) && template.includes('#}', token.start)) {
      at = template.indexOf('#}', token.start) + '#}'.length;
      sql += ' ';
    } else {
      sql += template.slice(at, token.end);
      at = token.end;
    }
  }
  const statement = new Statement(embeddable(sql, dialect), dialect);
  return statement.conjuncts(statement.all).map(({ from, to }) =>
    statement.tokens.slice(from, to).flatMap((token, index, tokens) => {
      const reference = token.text.startsWith(PLACE) && references[Number(token.text.slice(PLACE.length))];
      const space = token.start > (tokens[index - 1]?.end ?? token.start) ? ' ' : '';
      if (reference && reference.kind === 'field' && tokens.some(hasTimeOfDay)) reference.isTimestamp = true;
      return reference ? [space, reference] : space + token.text;
    }),
  );
}

export function referencesIn(filter: Filter): Reference[] {
  return filter.filter((piece) => typeof piece !== 'string');
}

/** The filter as SQL in brackets. */
export function filterSql(filter: Filter, sqlOf: (reference: Reference) => string): string {
  return `(${filter.map((piece) => (typeof piece === 'string' ? piece : sqlOf(piece))).join('')})`;
}

function hasTimeOfDay({ kind, text }: Token): boolean {
  return kind === 'string' && /^'\d{4}-\d\d-\d\d[ T]\d/.test(text);
}

/** MetricFlow refuses a whole path in a filter's name, and what runs here should run there. */
function checkHops({ first }: CallChain): void {
  const [name] = first.positional;
  if (first.name !== 'Dimension' || typeof name !== 'string') return;
  const parts = referenceNamed(name).name.split(LINK);
  if (parts.length <= 2 || argumentsOf(first, ['name', 'entity_path']).value('entity_path')) return;
  const path = parts.slice(0, -2).map((entity) => `'${entity}'`);
  throw metricError(
    `In a filter, write ${name} as Dimension('${parts.slice(-2).join(LINK)}', entity_path=[${path.join(', ')}]).`,
  );
}
