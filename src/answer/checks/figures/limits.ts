import { isCall } from '../../../sql/query/expression.ts';
import { isUniqueBeforeLimit, outerFieldsOf } from '../../../sql/query/grain.ts';
import { orderOf, resolved, unwrapped } from '../../../sql/query/lineage.ts';
import type { Scope } from '../../../sql/query/tree.ts';
import type { Finding, Subject } from '../check.ts';
import { counted } from '../effect.ts';
import { areSameCells, selectWhole } from '../probe-sql.ts';
import { numbersIn } from '../wording.ts';
import { ROWS_AHEAD } from './look-ahead.ts';

const ASKS_FOR_ANY = /\b(any|some|sample|samples|examples?|random\w*|a few|preview)\b/i;
const ASKS_FOR_RANK = /(?<!\bat )\b(top|bottom|best|worst|most|least|first|last|recent|\w{3,}est)\b/i;

/** Finds a limit with nothing to say which rows it keeps. */
export async function* unorderedLimit({ query, question, result, data }: Subject): AsyncIterable<Finding> {
  for (const scope of query.scopes) {
    const { count, offset = 0 } = scope.limit ?? {};
    const clause = scope.clauses.limit;
    if (!clause || !count || !Number.isFinite(count) || !picksByChance(scope) || asksForSample(question, count))
      continue;
    const isMain = scope === unwrapped(query.root);
    if (isMain && result.rows.length < count) continue;

    const fromLastKept = `LIMIT ${ROWS_AHEAD + 1} OFFSET ${offset + count - 1}`;
    const [last = [], ...cut] = (await data.need(selectWhole(scope, [[clause, fromLastKept]])))?.rows ?? [];
    if (cut.every((row) => areSameCells(row, last))) continue;
    const mayWantAll = isMain && !ASKS_FOR_RANK.test(question);
    yield {
      kind: 'unordered-limit',
      warning: `This keeps ${counted(count, undefined)} and leaves out the others, with no order to say which. The choice is by chance.`,
      advice: `${query.text(clause)} has no ORDER BY, so it keeps arbitrary rows. Sort first, or drop the limit.`,
      other: mayWantAll ? { label: 'Show all rows', replacements: [[clause, '']] } : undefined,
    };
  }
}

/** Whether a scope may have several rows in no order, where it matters which is kept and a probe can read them. */
function picksByChance(scope: Scope): boolean {
  const { reader } = scope;
  const isExistence = reader !== undefined && 'subquery' in reader && reader.subquery.kind === 'exists';
  const isCorrelated = outerFieldsOf(scope).length > 0;
  return orderOf(scope).length === 0 && !isExistence && !isCorrelated && !isUniqueBeforeLimit(scope, []);
}

/** "Show me some orders" and "five orders" take any rows, and "the five largest orders" does not. */
function asksForSample(question: string, count: number): boolean {
  const namesCount = numbersIn(question).some(({ value }) => value === count);
  return !ASKS_FOR_RANK.test(question) && (ASKS_FOR_ANY.test(question) || namesCount);
}

const HIGHEST = /(?<!\bat )\b(top|most(?! recent)|highest|largest|biggest|greatest|longest)\b/i;
const LOWEST = /(?<!\bat )\b(bottom|least|fewest|lowest|smallest|shortest|cheapest)\b/i;
const OTHER_RANK = /\b(\w{3,}est|first|last|worst)\b/i;

/** Finds a "top five" that is sorted from the lowest total or count, and the other way round. */
export function* backwardsRanking({ query, question }: Subject): Iterable<Finding> {
  const [scope, another] = query.scopes.filter(({ limit }) => limit);
  const [key] = scope && !another ? orderOf(scope) : [];
  if (!key || !isCall(resolved(key.expression), 'count', 'sum')) return;
  const [asked, given] = [endAskedFor(question), key.isDescending ? 'highest' : 'lowest'];
  if (!asked || asked === given) return;
  yield {
    kind: 'backwards-ranking',
    warning: `This keeps the ${given} figures, but the question seems to ask for the ${asked}.`,
    advice: `The ORDER BY puts the ${given} first, and the question seems to ask for the ${asked}.`,
    other: {
      label: `Show the ${asked}`,
      replacements: [[key.whole, `${query.text(key.written)} ${key.isDescending ? 'ASC' : 'DESC'}`]],
    },
  };
}

/** The end of a ranking that a question asks for. Undefined if it has words for both, or for some other order too. */
function endAskedFor(question: string): 'highest' | 'lowest' | undefined {
  const wantsHighest = HIGHEST.test(question);
  const rest = question.replace(HIGHEST, '').replace(LOWEST, '');
  if (wantsHighest === LOWEST.test(question) || OTHER_RANK.test(rest)) return undefined;
  return wantsHighest ? 'highest' : 'lowest';
}
