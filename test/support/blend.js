import { answerWithSql } from '../../src/answer/run-sql.ts';
import { openModel } from '../../src/model/open-model.ts';
import { texts, viewOf } from './database.js';
import { startModelStandIn } from './model-stand-in.js';

export const BLEND_SETTINGS = { confirmCalls: 1000, maxCalls: 1000, concurrency: 4, budgetTokens: 4000 };

/** An ingredient's request, as the stand-in's scripts see it. */
export function readRequest({ messages }) {
  const last = messages.at(-1).content;
  return {
    question: /^Question: (.*)$/m.exec(last)[1],
    inputs: [...last.matchAll(/^Input, .*?: (".*"|null)$/gm)].map(([, json]) => JSON.parse(json)),
    text: messages.map(({ content }) => content).join('\n'),
  };
}

/** A blender over HTTP, whose replies come from `script`. `run` starts with an empty cache unless told to keep it. */
export async function startBlender(script) {
  let answer = script;
  const standIn = await startModelStandIn((body) => answer(readRequest(body)));
  const model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
  return {
    standIn,
    close: standIn.close,
    async run(rig, sql, { says, keepCache, settings, ...more } = {}) {
      answer = says === undefined ? script : typeof says === 'function' ? says : () => says;
      if (!keepCache) await rig.store.cache.clear('data');
      const before = standIn.requests.length;
      const blending = { model, cache: rig.store.cache, settings: { ...BLEND_SETTINGS, ...settings }, ...more };
      const outcome = await answerWithSql({ view: await viewOf(rig.database), blending }, { sql });
      const asked = standIn.requests.slice(before).map(readRequest);
      return {
        ...outcome,
        asked,
        calls: outcome.calls ?? asked.length,
        rows: outcome.result ? texts(outcome.result) : outcome.message,
      };
    },
  };
}
