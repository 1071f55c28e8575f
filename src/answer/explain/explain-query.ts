import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { wallClock } from '../../core/calendar.ts';
import { UTC } from '../../core/time.ts';
import type { Day } from '../../prompt/wording.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { isCall, isOperation, textOf } from '../../sql/query/expression.ts';
import { unwrapped } from '../../sql/query/lineage.ts';
import { expressionsOf, scopesIn } from '../../sql/query/scope.ts';
import type { Scope } from '../../sql/query/tree.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Schema } from '../../sql/schema.ts';
import { tell, tellNested } from './steps.ts';
import { listed, ordinal, quoted, type Step, type Story, Unexplainable, unique } from './voice.ts';
import { describeConditions } from './words/conditions.ts';
import { describeValue } from './words/values.ts';

const MAX_VALUES = 5000;

/**
 * What a query does, for someone who cannot read SQL: a few steps, one on each line. It rests on the SQL and the schema
 * alone. Undefined where nothing true can be said, as for BlendSQL, whose meaning is up to a model.
 */
export function explainQuery(sql: string, schema: Schema, today: Day): string | undefined {
  try {
    if (isBlendSql(sql, schema.dialect)) return undefined;
    const { root, isComplete } = bindQuery(sql, schema);
    if (!isComplete) return undefined;
    const story: Story = {
      schema,
      now: wallClock({ date: today.date, timeZone: today.timeZone ?? UTC }),
      steps: [],
      told: new Map(),
      names: new Map(),
      meanings: new Map(),
      budget: MAX_VALUES,
      tell: (scope) => tellNested(scope, story),
      value: describeValue,
      conditions: describeConditions,
    };
    const [first, ...rest] = withoutRepeats(tell(unwrapped(root), story, true), story.steps);
    // Each earlier step keeps to one line, so that its filters are not taken for those of another.
    const earlier = story.steps.map((step, at) => {
      const [opening, ...more] = withoutRepeats(step, story.steps.slice(0, at));
      return [`${ordinal(at + 1)}, ${opening}`, ...more].map(sentence).join(' ');
    });
    return (
      first &&
      [
        ...earlier,
        ...[earlier.length > 0 ? `then ${first}` : first, ...rest, ...zoneSentences(root)].map(sentence),
      ].join('\n')
    );
  } catch (error) {
    if (error instanceof Unexplainable || error instanceof QueryError) return undefined;
    throw error;
  }
}

/** No value or name can break a line, or turn the direction of the text. */
const sentence = (words: string) =>
  `${words.charAt(0).toUpperCase()}${words.slice(1)}.`.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, ' ');

/** The words for periods and parts of dates look through a change of time zone, so it is said once for the whole query. */
function zoneSentences(root: Scope): string[] {
  const changes = scopesIn(root)
    .flatMap(expressionsOf)
    .filter((part) => isOperation(part, 'at time zone') || isCall(part, 'convert_tz'));
  const zones = unique(changes.flatMap(({ operands }) => textOf(operands.at(-1)) ?? []));
  return zones.length > 0 ? [`uses the time zone ${listed(zones.map(quoted))}`] : [];
}

/** A step's sentences. Where it takes its rows just as an earlier step does, it points to that step. */
function withoutRepeats({ sentences, filters }: Pick<Step, 'sentences' | 'filters'>, earlier: Step[]): string[] {
  const same = earlier.findLast(
    (step) => step.filters.join().length > 60 && step.filters.every((one) => filters.includes(one)),
  );
  if (!same) {
    const coveredBy = (one: string) =>
      one.startsWith('covers ') && earlier.find((step) => step.filters.includes(one))?.title;
    return sentences.map((one) => (coveredBy(one) ? `covers the same period as ${coveredBy(one)}` : one));
  }
  return sentences.flatMap((one) =>
    one === same.filters[0] ? `has the same conditions as ${same.title}` : same.filters.includes(one) ? [] : one,
  );
}
