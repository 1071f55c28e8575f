// Scores BlendSQL, plain SQL and one stuffed prompt on HybridQA, with the model that the usual settings name.
// Usage: node bench/hybridqa/run.js QUESTIONS.jsonl RESULTS.jsonl [COUNT] [METHOD…]
// It takes the first COUNT questions, and resumes from what RESULTS already holds.

import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { modelProfile, modelSettings, promptTokens } from '../../src/cli/model-settings.ts';
import { openBlending, openPrompter } from '../../src/cli/open-answerer.ts';
import { loadSettings } from '../../src/cli/settings.ts';
import { openModel } from '../../src/model/open-model.ts';
import { answerIn, withRig } from '../rig.js';
import { holds, score } from './score.js';
import { answerFromStuffedPrompt } from './stuffed-prompt.js';

const [questionsFile, resultsFile, count = Infinity, ...chosen] = process.argv.slice(2);
const lines = (file) => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n').map(JSON.parse) : []);
const questions = lines(questionsFile).slice(0, count);
const results = lines(resultsFile);
const resultFor = (method, { question }) => results.find((one) => one.method === method && one.question === question);

await withRig(async ({ store, databases }) => {
  const settings = loadSettings();
  const model = await openModel(modelSettings(settings), console.error);
  const blending = await openBlending({ settings, store }, console.error, model);
  const prompter = openPrompter({ settings, store });

  const throughAskrows =
    (sharing) =>
    async (path, { question, answer }) => {
      const database = databases.find(path);
      await database.admin.share(sharing);
      let wasShown = false;
      const watched = Object.assign(Object.create(blending.model), {
        complete(request) {
          wasShown ||= holds(request.messages.map(({ content }) => content).join(' '), answer);
          return blending.model.complete(request);
        },
      });
      const parts = {
        store,
        prompter,
        model,
        profile: { ...modelProfile(settings), secondOpinions: 'after-repair' },
        blending: { ...blending, model: watched },
      };
      const { status, sql, message, result, usage } = await answerIn(parts, database, {
        question,
        askedAt: new Date(),
      });
      return {
        status,
        sql,
        message,
        values: result?.rows.flat().map((cell) => cell?.text ?? '') ?? [],
        usage,
        wasShown,
      };
    };
  const methods = {
    blendsql: throughAskrows('rows'),
    sql: throughAskrows('samples'),
    stuffed: (path, { question }) =>
      answerFromStuffedPrompt({ model, budgetTokens: promptTokens(settings) }, path, question),
  };

  for (const method of chosen.length > 0 ? chosen : Object.keys(methods)) {
    for (const item of questions.filter((one) => !resultFor(method, one))) {
      const result = {
        method,
        question: item.question,
        ...(await methods[method](join(dirname(questionsFile), item.db), item)),
      };
      appendFileSync(resultsFile, `${JSON.stringify(result)}\n`);
      results.push(result);
      console.error(
        `${method}: ${item.question}\n  ${result.values.join(', ').slice(0, 100) || result.message} (${item.answer})`,
      );
    }
  }
  await Promise.all([...new Set([model, blending.model])].map((open) => open.close()));
});

const report = {};
for (const method of new Set(results.map((one) => one.method))) {
  const scored = questions.flatMap((item) => {
    const result = resultFor(method, item);
    return result ? { ...result, ...score(result, item.answer) } : [];
  });
  const total = (of) => scored.reduce((sum, one) => sum + Number(of(one)), 0);
  report[method] = {
    questions: scored.length,
    exact: total((one) => one.exact),
    'holds the answer': total((one) => one.holds),
    'tokens a question': Math.round(total(({ usage }) => usage.promptTokens + usage.completionTokens) / scored.length),
    // A miss is the blender's when the answer was in a text that it was given.
    ...(method === 'blendsql' && {
      "parser's misses": total((one) => !one.holds && !one.wasShown),
      "blender's misses": total((one) => !one.holds && one.wasShown),
    }),
  };
}
console.table(report);
