import { profileCache } from '../catalog/profile-table.ts';
import { NoteFinder } from '../learning/notes/note-finder.ts';
import { trainingLine } from '../learning/training-line.ts';
import { mayBeShared, usableExample } from '../learning/usable-example.ts';
import { printable } from './print-outcome.ts';
import { withServices } from './services.ts';

export function exportDataset({ db, seed, tokens }: { db: string; seed: string; tokens: number }): Promise<void> {
  return withServices(async ({ settings, store, databases }) => {
    const view = await databases.find(db).view();
    const { schema } = view;
    const examples = await store.examples.list(view.name);
    // With no time limit, so that the same seed gives the same lines.
    const profiles = await profileCache(store.cache, settings.ASKROWS_LOW_CARDINALITY).load(
      view,
      schema.tables,
      Infinity,
    );
    const { stable: notes } = await new NoteFinder(store).find(view, '');
    let written = 0;
    for (const [index, example] of examples.entries()) {
      const usable = mayBeShared(view, example)
        ? await usableExample(view, example)
        : { problem: 'its SQL holds a value that a model may not see, or needs sharing level rows' };
      const messages =
        'problem' in usable
          ? undefined
          : trainingLine(
              usable,
              { schema, profiles, notes, lesson: view.sharing === 'rows' ? 'rules' : 'none' },
              { budgetTokens: tokens, seed },
            );
      if (messages) {
        console.log(JSON.stringify({ messages }));
        written += 1;
      } else {
        const reason = 'problem' in usable ? usable.problem : `it needs more than --tokens ${tokens}`;
        console.error(printable(`Skipped example ${index + 1}: ${reason}`));
      }
    }
    console.error(`Wrote ${written} of ${examples.length} examples.`);
  });
}
