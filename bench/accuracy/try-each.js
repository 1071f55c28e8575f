import { join } from 'node:path';
import { withScratchSubject } from '../../src/cli/eval-run.ts';
import { openAnswerer } from '../../src/cli/open-answerer.ts';
import { loadSettings } from '../../src/cli/settings.ts';
import { ModelCalls } from '../../src/evaluation/model-calls.ts';
import { askFor } from '../../src/evaluation/question-set.ts';
import { score, VERDICTS } from '../../src/evaluation/score.ts';
import { openStore } from '../../src/store/store.ts';
import { answerIn, viewOf } from '../rig.js';

/**
 * For measurements that `askrows eval` has no option for. `use` answers an entry as it likes, and notes each outcome
 * under a label. Replies come from eval's cache, so a second run resumes.
 */
export async function tryEach(entries, locations, options, use) {
  const settings = loadSettings();
  const { today = new Date().toISOString().slice(0, 10) } = options;
  const replies = await openStore({ dataDir: join(settings.ASKROWS_DATA_DIR, 'eval') });
  const calls = new ModelCalls({ cache: replies.cache, replyTokens: settings.ASKROWS_MODEL_REPLY_TOKENS });
  const noted = [];
  await withScratchSubject(settings, locations, async ({ services, open }) => {
    const answerer = await openAnswerer(services, console.error, (model) => calls.wrap(model));
    for (const [name, group] of Map.groupBy(entries, ({ database }) => database)) {
      const { database, goldDatabase } = await open(name);
      const scoring = { view: await viewOf(database), goldView: await viewOf(goldDatabase) };
      const answer = (entry, more) => answerIn(answerer, database, { ...askFor(entry, today, scoring.view), ...more });
      const note = async (label, outcome, gold) => {
        if (calls.outage) throw calls.outage;
        const { verdict } = await score(outcome, gold, scoring);
        noted.push({ label, verdict, calls: outcome.usage.modelCalls });
        console.error(JSON.stringify({ label, verdict, understood: outcome.understood, sql: outcome.sql, gold }));
      };
      const day = { date: today, timeZone: scoring.view.timeZone };
      for (const entry of group) await use(entry, { answer, note, parts: answerer, database, today: day });
      await Promise.all([database.close(), goldDatabase.close()]);
    }
    await answerer.close();
  });
  await replies.close();
  return noted;
}

export function printVerdicts(noted) {
  const row = (group) => ({
    ...Object.fromEntries(
      Object.keys(VERDICTS).map((name) => [name, group.filter((one) => one.verdict === name).length]),
    ),
    calls: Number((group.reduce((sum, { calls }) => sum + calls, 0) / group.length).toFixed(2)),
  });
  console.table(
    Object.fromEntries([...Map.groupBy(noted, ({ label }) => label)].map(([label, group]) => [label, row(group)])),
  );
}
