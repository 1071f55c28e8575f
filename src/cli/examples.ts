import { exampleLine, readExampleLines } from '../learning/example-file.ts';
import { usableExample } from '../learning/usable-example.ts';
import { readText } from '../read-text.ts';
import { printable } from './print-outcome.ts';
import { withServices } from './services.ts';

export function list({ db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const view = await databases.find(db).view();
    const examples = await store.examples.list(view.name);
    if (examples.length === 0) console.error('There are no examples yet. A 👍 in Slack or an import adds one.');
    for (const example of examples) {
      const usable = await usableExample(view, example);
      const standing = 'problem' in usable ? `set aside: ${usable.problem}` : example.level;
      console.log(printable(`${example.question} (${standing})\n${example.sql.replace(/^/gm, '    ')}`));
    }
  });
}

export function importFile(file: string, { db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const view = await databases.find(db).view();
    const pairs = await readExampleLines(readText(file), view);
    const { added } = await store.examples.import(view.name, pairs);
    console.log(`Imported ${pairs.length}, of which ${added} new.`);
  });
}

export function exportAll({ db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const view = await databases.find(db).view();
    for (const example of await store.examples.list(view.name)) {
      // Its question or its SQL may hold a value of a column that has since been hidden.
      const usable = await usableExample(view, example);
      if ('problem' in usable) console.error(printable(`Left out an example that is set aside: ${usable.problem}`));
      else console.log(exampleLine(example));
    }
  });
}
