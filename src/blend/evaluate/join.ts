import MiniSearch from 'minisearch';
import { searchWords } from '../../core/words.ts';
import { joinsIn } from '../../sql/select-clauses.ts';
import type { Statement } from '../../sql/statement.ts';
import { unquoted } from '../../sql/tokens.ts';
import type { AnswerType } from '../../store/evidence.ts';
import type { Request } from '../ask/messages.ts';
import type { Tuple } from '../ingredient.ts';
import { optionsFit } from '../inputs/context-and-options.ts';
import { findInputs, inputsFrom, settledConjuncts } from '../inputs/find-inputs.ts';
import { type Call, sourceNamed, sourcesAt, splitColumn } from '../parse/calls.ts';
import { judgedBy, type Run } from '../run.ts';
import { InputKey } from './answer-sql.ts';
import { settle } from './judgments.ts';

/** If the candidates do not fit in a request, the model is shown this many that are spelled most like the input. */
const SHORTLIST = 30;

/** Asks the model for at most one right value for each left one. The call becomes `lookup(left) = right`. */
export async function evaluateJoin(run: Run, call: Call): Promise<Statement> {
  const { statement, ingredient } = call;
  const criterion = ingredient.question;
  const [left = '', right = ''] = call.inputs;
  const sources = await sideValues(run, call, left);
  const candidates = (await sideValues(run, call, right)).sort();
  const type: AnswerType = { scalar: 'text', options: candidates.map((text) => ({ type: 'text', text })) };

  // Equal values match without the model, unless there is a criterion: a country's capital is not the country.
  const exactMatches = new Set(criterion ? [] : candidates);
  const unmatched = candidates.length === 0 ? [] : sources.filter((value) => !exactMatches.has(value));
  const nearest = unmatched.length === 0 || optionsFit(run, type) ? undefined : nearestOf(candidates);
  const [leftName = 'value', rightName] = call.inputs.map((input) => columnName(call, input));
  const option = rightName ? `option, from the column ${rightName},` : 'option';
  const question = criterion
    ? `Which ${option} goes with the input, by this rule: ${criterion}`
    : `Which ${option} names the same thing as the input?`;
  const requests = unmatched.map((value): Request => {
    const options = nearest?.(value).map((text) => ({ type: 'text' as const, text })) ?? type.options;
    return { question, type: { ...type, options }, inputs: [[leftName, value]], contexts: [] };
  });
  const picks = (await run.blender?.answer(requests)) ?? [];

  const judged = judgedBy(run, ingredient);
  const unusable = requests.filter((_, at) => picks[at] === undefined);
  const missed = unusable.filter((request) => run.blender?.wasRejected(request)).length;
  if (missed > 0)
    judged.warnings.push({ kind: 'unusable-answers', question, values: { missed, total: requests.length } });
  if (missed < unusable.length) judged.warnings.push({ kind: 'invented-match' });
  if (nearest) judged.warnings.push({ kind: 'nearest-matches' });
  const inputs = unmatched.map((value) => [value]);
  const pairs = [...settle(run, ingredient, { question, type, contexts: [] }, inputs, picks)];
  for (const text of sources) if (exactMatches.has(text)) pairs.push([[text], { type: 'text', text }]);
  const lookUp = new InputKey([left], statement.dialect).lookUp(pairs, { scalar: 'text' });
  return statement.with([call, `(${lookUp} = ${statement.dialect.exactText(right)})`]);
}

/** Names a side as `table.column`, since an alias tells the model nothing. An expression has no name. */
function columnName({ statement, from }: Call, input: string): string | undefined {
  const { table, column } = splitColumn(input, statement);
  const source = table && sourceNamed(sourcesAt(statement, from), table);
  return column && [source?.table, column].flatMap((name) => (name ? unquoted(name) : [])).join('.');
}

/** Reads one side's values from its own table. Reading both sides at once would pair every row with every other. */
async function sideValues(run: Run, call: Call, input: string): Promise<string[]> {
  // A dry run leaves the names to the query itself, whose error says which one is wrong.
  if (!run.blender) return [];
  const { statement, select } = call;
  const side = { ...call, inputs: [input] };
  const joins = joinsIn(statement, select?.from);
  const allInner = joins.every(({ isInner }) => isInner);
  const onlyLeft = joins.every(({ isInner, words }) => isInner || statement.word(words.from) === 'left');
  let tuples: Tuple[] | undefined;
  for (const { source, isInner } of joins) {
    // WHERE filters a table only if no outer join pads it with NULLs, and the candidates only if all joins are inner.
    const isNarrowed = allInner || (onlyLeft && isInner && input === call.inputs[0]);
    const filters = isNarrowed ? [select?.where, ...(allInner ? joins.map(({ on }) => on) : [])] : [];
    const conditions = filters.flatMap((condition) => settledConjuncts(statement, condition));
    tuples ??= await inputsFrom(run, side, { from: statement.text(source), conditions });
  }
  return (tuples ?? (await findInputs(run, side))).flatMap(([value]) => value ?? []);
}

function nearestOf(candidates: string[]): (value: string) => string[] {
  const index = new MiniSearch({ fields: ['text'], tokenize: searchWords });
  index.addAll(candidates.map((text, id) => ({ id, text })));
  return (value) => {
    const found = index.search(value, { fuzzy: 0.3, prefix: true });
    return found.slice(0, SHORTLIST).flatMap(({ id }) => candidates[id] ?? []);
  };
}
