import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { wallClock } from '../../core/calendar.ts';
import { UTC } from '../../core/time.ts';
import type { Day } from '../../prompt/wording.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { unwrapped } from '../../sql/query/lineage.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Schema } from '../../sql/schema.ts';
import { tell, tellNested } from './steps.ts';
import { capitalised, ordinal, type Step, type Story, Unexplainable } from './voice.ts';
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
    return first && [...earlier, ...[earlier.length > 0 ? `then ${first}` : first, ...rest].map(sentence)].join('\n');
  } catch (error) {
    if (error instanceof Unexplainable || error instanceof QueryError) return undefined;
    throw error;
  }
}

const sentence = (words: string) => `${capitalised(words)}.`;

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
