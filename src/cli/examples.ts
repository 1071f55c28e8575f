import { readText } from '../core/read-text.ts';
import { wholeDatabase } from '../database/grant.ts';
import { exampleLine, readExampleLines } from '../knowledge/examples/example-file.ts';
import { usableExample } from '../knowledge/examples/usable-example.ts';
import { printable } from './printable.ts';
import { withServices } from './services.ts';

export function importFile(file: string, { db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const database = databases.find(db);
    const view = await database.view(wholeDatabase(database));
    const pairs = await readExampleLines(readText(file), view);
    const { id: basisId } = await view.basis();
    const { added } = await store.examples.import(
      view.name,
      pairs.map((pair) => ({ ...pair, basisId })),
    );
    console.log(`Imported ${pairs.length}, of which ${added} new.`);
    for (const pair of pairs) {
      if (!(await store.examples.isRetired(view.name, pair))) continue;
      console.error(
        printable(`This stays retired, until \`askrows examples verify\` brings it back: ${pair.question}`),
      );
    }
  });
}

export function exportAll({ db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const database = databases.find(db);
    const view = await database.view(wholeDatabase(database));
    const teaching = await store.examples.list(view.name);
    const held = (await store.review.all(view.name)).length - teaching.length;
    if (held > 0)
      console.error(`Left out ${held} disputed, in conflict, set aside or retired. See \`askrows examples list\`.`);
    for (const example of teaching) {
      // Its question or its SQL may hold a value of a column that has since been hidden.
      const usable = await usableExample(view, example);
      if ('problem' in usable) console.error(printable(`Left out an example that is set aside: ${usable.problem}`));
      else console.log(exampleLine(example));
    }
  });
}
