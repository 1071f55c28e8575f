/** Reads a list such as `man:men child:children`. */
export const wordPairs = (text: string) =>
  [...text.matchAll(/(\w+):(\w+)/g)].map(([, a = '', b = '']) => [a, b] as const);

const IRREGULAR = wordPairs(`person:people child:children man:men woman:women hero:heroes superhero:superheroes
  salesperson:salespeople diagnosis:diagnoses analysis:analyses basis:bases status:statuses bus:buses campus:campuses
  bonus:bonuses alias:aliases movie:movies cookie:cookies series:series species:species staff:staff aircraft:aircraft
  shelf:shelves leaf:leaves quiz:quizzes criterion:criteria cache:caches`);
const PLURALS = new Map(IRREGULAR);
const SINGULARS = new Map(IRREGULAR.map(([one, many]) => [many, one]));

/** Changes the word that a phrase is about, which is "day" in "day of the week". Other alphabets are left alone. */
function inflected(phrase: string, change: (word: string) => string): string {
  return phrase.replace(/(?<=^| )[a-zA-Z]+(?= (of|in|for|per|with|from|at) |$)/, change);
}

export function singular(phrase: string): string {
  return inflected(phrase, (word) =>
    PLURALS.has(word)
      ? word
      : (SINGULARS.get(word) ?? word.replace(/(?<=..)ies$/, 'y').replace(/(?<=ss|x|ch|sh)es$|(?<=.[^sui])s$/, '')),
  );
}

export function plural(phrase: string): string {
  return inflected(singular(phrase), (word) => {
    const stem = word.replace(/(?<![aeiou])y$/, 'ie').replace(/(s|x|ch|sh)$/, '$1e');
    return PLURALS.get(word) ?? `${stem}s`;
  });
}
