import { answerWithSql } from '../../src/answer/run-sql.ts';
import { fillBlanks } from '../../src/blend/ask/messages.ts';
import { openModel } from '../../src/model/open-model.ts';
import { texts, viewOf } from './database.js';
import { startModelStandIn } from './model-stand-in.js';

export const BLEND_SETTINGS = {
  confirmCalls: 1000,
  maxCalls: 1000,
  valuesPerCall: 1,
  concurrency: 4,
  budgetTokens: 4000,
  msPerRound: 5000,
};

/** An ingredient's request, as the stand-in's scripts see it. */
export function readRequest({ messages }) {
  const last = messages.at(-1).content;
  return {
    question: /^Question: (.*)$/m.exec(last)[1],
    inputs: [...last.matchAll(/^Input, .*?: (".*"|null)$/gm)].map(([, json]) => JSON.parse(json)),
    text: messages.map(({ content }) => content).join('\n'),
  };
}

/** The requests in a batch, each with its `id`, or undefined if the call is no batch. The control is the last. */
export function readBatch(body) {
  const lines = [...body.messages.at(-1).content.matchAll(/^(\d{3}): (.*)$/gm)];
  if (lines.length === 0) return undefined;
  const { question, text } = readRequest(body);
  return lines.map(([, id, values]) => {
    const inputs = JSON.parse(`[${values}]`);
    return { id, question: fillBlanks(question, inputs), inputs, text };
  });
}

/** Replies to one request, or to a batch, with what `script` says for each value. An HTTP error fails the whole call. */
export function replyWith(script, body) {
  const batch = readBatch(body);
  if (!batch) return script(readRequest(body));
  const entries = batch.map((request) => [request.id, request === batch.at(-1) ? null : script(request)]);
  return entries.find(([, answer]) => answer?.status)?.[1] ?? JSON.stringify(Object.fromEntries(entries));
}

/** A blender over HTTP, whose replies come from `script`. `run` starts with an empty cache unless told to keep it. */
export async function startBlender(script, defaults) {
  let answer = script;
  const standIn = await startModelStandIn((body) => replyWith(answer, body));
  const model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
  return {
    standIn,
    close: standIn.close,
    async run(rig, sql, { says, keepCache, settings, ...more } = {}) {
      answer = says === undefined ? script : typeof says === 'function' ? says : () => says;
      if (!keepCache) await rig.store.cache.clear('data');
      const before = standIn.requests.length;
      const blending = {
        model,
        cache: rig.store.cache,
        overrulings: rig.store.overrulings,
        settings: { ...BLEND_SETTINGS, ...defaults, ...settings },
        ...more,
      };
      const outcome = await answerWithSql({ view: await viewOf(rig.database), blending }, { sql });
      const asked = standIn.requests
        .slice(before)
        .flatMap((body) => readBatch(body)?.slice(0, -1) ?? readRequest(body));
      return {
        ...outcome,
        asked,
        calls: outcome.calls ?? asked.length,
        rows: outcome.result ? texts(outcome.result) : outcome.message,
      };
    },
  };
}
