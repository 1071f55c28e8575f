import { subjectWords } from '../core/words.ts';
import type { Pair } from '../store/example-set.ts';
import type { Examples, Verdict } from '../store/examples.ts';
import { questionKey, sqlKey } from '../store/pair-keys.ts';
import { queryOutline } from './query-outline.ts';

const REJECTED = 'An admin has rejected this query for this question. Do not rely on the result.';
const DISPUTED =
  'Someone has marked this query as wrong for this question, and no admin has cleared it. Check the result.';
// The other question is not quoted, as it may come from a private conversation.
const DOUBTED_ELSEWHERE = 'This query was marked as wrong for a question that was worded otherwise. Check the result.';

/** These come and go with people's verdicts, so a message that is shown again drops those that it was saved with. */
export const DOUBT_WARNINGS = [REJECTED, DISPUTED, DOUBTED_ELSEWHERE];

/**
 * The warning for an answer whose query people have called wrong, however it came by that query. A query can be right
 * for one question and wrong for another, so the verdict on the nearest wording decides.
 */
export async function knownDoubt(examples: Examples, database: string, pair: Pair): Promise<string | undefined> {
  const outline = queryOutline(pair.sql);
  const verdicts = (await examples.verdictsOn(database, pair)).filter(({ sql }) => queryOutline(sql) === outline);
  const own = verdicts.filter(({ question }) => questionKey(question) === questionKey(pair.question));
  // A verdict on these very words comes first. An admin may have retired a query only to give its results better names.
  const deciding =
    own.find(({ sql }) => sqlKey(sql) === sqlKey(pair.sql)) ??
    own.find(({ status }) => status === 'disputed') ??
    own.find(({ status }) => status === 'active') ??
    own[0];
  if (deciding) return { active: undefined, disputed: DISPUTED, retired: REJECTED }[deciding.status];

  const { against = [], backing = [] } = Object.groupBy(verdicts, ({ status }) =>
    status === 'active' ? 'backing' : 'against',
  );
  const nearest = (some: Verdict[]) => Math.max(...some.map(({ question }) => likeness(question, pair.question)));
  return against.length > 0 && nearest(against) >= nearest(backing) ? DOUBTED_ELSEWHERE : undefined;
}

/** The share of their words that two questions have in common. */
function likeness(one: string, other: string): number {
  const [a, b] = [new Set(subjectWords(one)), new Set(subjectWords(other))];
  return a.intersection(b).size / (a.union(b).size || 1);
}
