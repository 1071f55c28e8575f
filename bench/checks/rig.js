import { explainQuery } from '../../src/answer/explain/explain-query.ts';
import { Prompter } from '../../src/answer/prompter.ts';
import { tryQuery } from '../../src/answer/strategies/conversation.ts';
import { HOSTED_STRATEGY } from '../../src/answer/strategies/hosted.ts';
import { LARGE_MODEL } from '../../src/model/profile.ts';
import { dayOf } from '../../src/prompt/wording.ts';
import { BoundQuery } from '../../src/sql/bind/bind-query.ts';
import { QueryError } from '../../src/sql/query-error.ts';
import { timed, viewOf, withRig } from '../rig.js';

/**
 * Calls `use` with a function that treats a query as one that a hosted model has just written for a question. It gives
 * undefined if the query does not run, and writes all that it finds to standard error.
 */
export function withChecks(location, use) {
  return withRig(async ({ store, databases }) => {
    const view = await viewOf(databases.find(location));
    const prompter = new Prompter(store, { profile: LARGE_MODEL });
    await prompter.prepare(view);
    const today = dayOf(new Date(), 'UTC');
    const context = {
      view,
      today,
      strategy: HOSTED_STRATEGY,
      valueIndexes: (tables) => prompter.valueIndexes(view, tables),
    };
    return use(view, async (question, sql) => {
      const { ms: bindMs } = await timed(() => new BoundQuery(sql, view.schema));
      const tried = await tryQuery({ ...context, question }, sql).catch((error) => {
        if (!(error instanceof QueryError)) throw error;
      });
      if (!tried) return undefined;
      const {
        doubts,
        answer: { fixes = [] },
      } = tried;
      const explanation = explainQuery(sql, view.schema, today);
      console.error(
        JSON.stringify({ question, sql, warnings: doubts.map(({ warning }) => warning), fixes, explanation }),
      );
      return {
        kinds: doubts.map(({ kind }) => kind),
        isFixed: fixes.length > 0,
        isFlagged: doubts.length + fixes.length > 0,
        explanation,
        bindMs,
      };
    });
  });
}

export function share(items, test) {
  const count = items.filter(test).length;
  return `${count} of ${items.length} (${((100 * count) / items.length).toFixed(1)}%)`;
}
