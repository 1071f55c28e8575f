import { isPartOf, searchWords, subjectWords } from '../../core/words.ts';
import type { Message } from '../../model/model.ts';
import { joinPaths } from '../../sql/join-path.ts';
import type { Table } from '../../sql/schema.ts';
import type { PromptParts } from '../build-prompt.ts';
import { notesSection } from '../wording.ts';
import { askedOn, listing, shortExample, slimmed } from './short-forms.ts';

const FOCUSED_TABLES = 4;
/** Only this many of the likeliest tables are considered, which bounds the work on a large schema. */
const CONSIDERED = 20;

/**
 * Worked examples on made-up tables, in SQL that every dialect reads alike. Some show a table that the query does not
 * need, or the model would learn to join every table that it is shown.
 */
const FOCUSED_LESSONS = [
  {
    tables: 'parcel(id, sender, weight_kg, depot_id)\ndepot(id, town, size)\nJoins:\nparcel.depot_id = depot.id',
    question: 'Who sent parcels through the depot in Turku?',
    sql: "SELECT parcel.sender FROM parcel JOIN depot ON parcel.depot_id = depot.id WHERE depot.town = 'Turku'",
  },
  {
    tables: 'recipe(id, title, cuisine)\nstep(recipe_id, minutes)\nJoins:\nstep.recipe_id = recipe.id',
    question: 'Which cuisine has the most recipes?',
    sql: 'SELECT cuisine FROM recipe GROUP BY cuisine ORDER BY COUNT(*) DESC LIMIT 1',
  },
  {
    tables: 'hive(hive_id, label, field)\nharvest(id, hive_id, litres)\nJoins:\nharvest.hive_id = hive.hive_id',
    question: 'What are the labels of the hives without any harvest?',
    sql: 'SELECT label FROM hive WHERE hive_id NOT IN (SELECT hive_id FROM harvest)',
  },
  {
    tables: 'tree(id, species, height, planted_year)',
    question: 'Show the species that were planted both before 1950 and after 2000.',
    sql: 'SELECT species FROM tree WHERE planted_year < 1950 INTERSECT SELECT species FROM tree WHERE planted_year > 2000',
  },
  {
    tables: 'bakery(id, name, street)\noven(id, bakery_id, fuel)\nJoins:\noven.bakery_id = bakery.id',
    question: 'Give the name and street of the bakery with the fewest ovens.',
    sql: 'SELECT bakery.name, bakery.street FROM bakery JOIN oven ON oven.bakery_id = bakery.id GROUP BY bakery.id, bakery.name, bakery.street ORDER BY COUNT(*) LIMIT 1',
  },
  {
    tables: 'kiln(id, maker, capacity, price)',
    question: 'For each maker with more than three kilns, what is the average price?',
    sql: 'SELECT maker, AVG(price) FROM kiln GROUP BY maker HAVING COUNT(*) > 3',
  },
  {
    tables: 'glacier(id, name, area, region)',
    question: 'How many glaciers are larger than the average area?',
    sql: 'SELECT COUNT(*) FROM glacier WHERE area > (SELECT AVG(area) FROM glacier)',
  },
  {
    tables: 'beekeeper(id, name, age, village)',
    question: 'What is the village of the youngest beekeeper?',
    sql: 'SELECT village FROM beekeeper ORDER BY age LIMIT 1',
  },
  {
    tables: 'lamp(id, model, watts, colour)\nfitting(lamp_id, room)\nJoins:\nfitting.lamp_id = lamp.id',
    question: 'List the models and colours of all lamps, from most watts to least.',
    sql: 'SELECT model, colour FROM lamp ORDER BY watts DESC',
  },
];

const HARVESTS = 'hive(hive_id, label, field)\nharvest(id, hive_id, month)\nJoins:\nharvest.hive_id = hive.hive_id';
const fieldsIn = (month: string) =>
  `SELECT hive.field FROM hive JOIN harvest ON harvest.hive_id = hive.hive_id WHERE harvest.month = '${month}'`;

/** The first of these that fits the question is shown last, where it counts for most. */
const CUED_LESSONS = [
  {
    cue: /\b(?:who|which|that|whose|how many)\b.*\bboth\b.*\band\b/is,
    tables: HARVESTS,
    question: 'Which fields had harvests in both June and July?',
    sql: `${fieldsIn('June')} INTERSECT ${fieldsIn('July')}`,
  },
  {
    cue: /\b(?:not|never|no|without)\b|n['’]t\b/i,
    tables: HARVESTS,
    question: 'What are the labels of the hives that were not harvested in June?',
    sql: "SELECT label FROM hive WHERE hive_id NOT IN (SELECT hive_id FROM harvest WHERE month = 'June')",
  },
];

/** A prompt with only the tables that the question speaks of, after examples on made-up tables. */
export function focusedPrompt(parts: PromptParts): Message[] {
  const { schema } = parts;
  const system = `You are an expert in ${schema.dialect.label}. Reply with one query in a \`\`\`sql block, and nothing else. Select only what is asked for.`;
  const tables = focusTables(parts).map((table) => slimmed(table, parts));
  const lessons = [...FOCUSED_LESSONS, ...CUED_LESSONS.filter(({ cue }) => cue.test(parts.question)).slice(0, 1)];
  return [
    { role: 'system', content: system + notesSection(parts.notes.stable) },
    ...lessons.flatMap((one) => shortExample(`Tables:\n${one.tables}\nQuestion: ${one.question}`, one.sql)),
    askedOn(listing(tables, schema), parts),
  ];
}

/** The fewest tables that account for the question's words and values, with those that link them. */
export function focusTables({ schema, ranked, values, question, notes }: PromptParts): Table[] {
  const unmet = new Set(subjectWords([question, ...notes.matched, ...(notes.defining ?? [])].join(' ')));
  const offers = new Map(
    ranked.slice(0, CONSIDERED).map((table) => {
      // A foreign key's name describes the table that it refers to, so it does not count for this one.
      const keys = table.foreignKeys.flatMap(({ columns }) => columns);
      const columns = table.columns.filter(({ name }) => !keys.includes(name));
      const own = [table.comment, ...columns.flatMap(({ name, comment }) => [name, comment])];
      const stored = values.filter((value) => value.table === table).map(({ text }) => text);
      const title = searchWords(table.name);
      return [table, { title, words: [...title, ...searchWords([...own, ...stored].join(' '))] }];
    }),
  );
  const met = (words: string[]) => unmet.intersection(new Set(words)).size;
  const chosen: Table[] = [];
  while (chosen.length < FOCUSED_TABLES) {
    const [best] = [...offers]
      .map(([table, { title, words }]) => ({ table, words, gain: met(words) + met(title) / (title.length || 1) }))
      .filter(({ gain }) => gain > 0)
      .sort((a, b) => b.gain - a.gain);
    if (!best) break;
    const [path = []] = chosen.length > 0 ? joinPaths(schema, chosen, best.table) : [];
    for (const table of [...path.map(({ to }) => to), best.table]) if (!chosen.includes(table)) chosen.push(table);
    // A word that matched only a column here stays unmet if it is the name of another table.
    const titles = [...offers].flatMap(([table, { title }]) =>
      chosen.includes(table) || title.length > 1 ? [] : title,
    );
    const isMet = (word: string) => best.words.some((offered) => isPartOf(word, offered));
    for (const word of unmet) if (isMet(word) && !titles.includes(word)) unmet.delete(word);
    offers.delete(best.table);
  }
  return chosen.length > 0 ? chosen : ranked.slice(0, FOCUSED_TABLES);
}
