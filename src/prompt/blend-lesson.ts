import type { Schema } from '../sql/schema.ts';

/** A `rules` lesson is for a small model, which would copy another database's names, and misuses LLMJoin. */
export type BlendLesson = 'none' | 'rules' | 'examples';

const RULES = `Where plain SQL cannot answer, because text must be read or judged or outside knowledge is needed, the query may call a model, in double braces. Wherever plain SQL will do, use plain SQL.
- {{LLMMap('question', table.column)}} answers for each row. Use it when a column cannot be compared or computed on as it stands. It may take options=('a', 'b') or return_type='bool', 'int' or 'float'.
- {{LLMQA('question', (SELECT …))}} gives one value, from reading the rows of its query. Keep those rows few.`;

const EXAMPLES = `- {{LLMJoin(a.x, b.y)}} is a join condition, for two columns that name the same things in different words.
Examples, on another database, with review(hotel, stars, body) and hotel(name, town):
How many 1-star reviews complain about noise?
SELECT COUNT(*) FROM review WHERE stars = 1 AND {{LLMMap('Does it complain about noise?', review.body)}}
Which towns' hotels got 5 stars? (review.hotel is typed freely)
SELECT DISTINCT hotel.town FROM review JOIN hotel ON {{LLMJoin(review.hotel, hotel.name)}} WHERE stars = 5`;

const SEARCH_RULE = 'Search a full-text table with MATCH: a few plain words with OR between them, and no punctuation.';

const SEARCH_EXAMPLES = `Which hotels are in the town with the glass museum? (guide is a full-text table)
SELECT name FROM hotel WHERE town = {{LLMQA('Which town has the glass museum?', (SELECT * FROM guide WHERE guide MATCH 'glass OR museum' ORDER BY rank LIMIT 3))}}
When was the town of the Hotel Lyra founded?
SELECT {{LLMQA('When was it founded?', (SELECT guide.* FROM hotel JOIN guide ON {{LLMJoin(hotel.town, guide.heading)}} WHERE hotel.name = 'Lyra'))}}`;

/** How to write BlendSQL. Only a database whose rows a model may read pays for it. */
export function blendLesson(lesson: BlendLesson, { tables }: Schema): string {
  if (lesson === 'none') return '';
  const canSearch = tables.some(({ kind }) => kind === 'fulltext');
  const examples = lesson === 'examples' ? [EXAMPLES, canSearch && SEARCH_EXAMPLES] : [];
  return `\n${[RULES, ...examples, canSearch && SEARCH_RULE].filter(Boolean).join('\n')}\n`;
}
