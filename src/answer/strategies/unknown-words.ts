import type { ColumnProfile } from '../../catalog/profile-table.ts';
import { TIME_UNITS } from '../../core/calendar.ts';
import { remembered } from '../../core/remembered.ts';
import { fold } from '../../core/text.ts';
import { MONTHS, WEEKDAYS } from '../../core/time.ts';
import { isPartOf, isQuestionWord, searchWords } from '../../core/words.ts';
import type { PromptParts } from '../../prompt/build-prompt.ts';
import type { Schema, Table } from '../../sql/schema.ts';

/** These say how to count, compare or show something, or when, and so fit any database. */
const GENERAL_WORDS = new Set(
  searchWords(`${[...TIME_UNITS, ...WEEKDAYS, ...MONTHS].join(' ')}
    about above according across after again against ago along alphabetical also among amount anything around
    ascending average based because been before being below best between beyond bigger biggest both bottom break
    breakdown but can change common compare corresponding could count current daily data database date decreasing
    descending detail differ difference different display distinct distribution down during earlier earliest either
    ever everything few fewer fewest first frequent get greater greatest hello her here hey hi higher highest him his
    i if including increasing information into its just larger largest last later latest least less ll lower lowest
    max maximum mean median min minimum monthly more most must my name never newer newest no none now number older
    oldest once one only onto order other out over overall past percent percentage please proportion quarterly rank
    ratio re recent record regarding respect result row s same share should since smaller smallest so some sort still
    such sum t table tell terms thanks them then these this those three through till time today together top total
    trend twice two under unique until up upon value vary ve versus very via weekend weekly well whether while why
    will within without would yearly yesterday yet you younger youngest your`),
);
/** An English question has at least a third of its words from the lists, and one in another language hardly any. */
const MOST_SUBJECT_SHARE = 2 / 3;

/** Quoted text, an email address, or a capitalised word inside a sentence. It may be a value that was not sampled. */
const NAMED_VALUE = /(?<!\w)["“'‘][^"”'’]+["”'’](?!\w)|\S+@\S+|(?<=[\p{L}\p{N},] )\p{Lu}[\p{L}\p{N}]*\p{Ll}/gu;

const namesIn = remembered(({ tables }: Schema) => {
  const parts = tables.flatMap((table) => [table, ...table.columns]);
  return new Set(parts.flatMap(({ name, comment }) => searchWords(`${name} ${comment ?? ''}`)));
}, new WeakMap());

const valuesIn = remembered((columns: ColumnProfile[]) => {
  const texts = columns.flatMap(({ values, jsonPaths }) => [
    ...values.map(({ text }) => text),
    ...jsonPaths.map(({ path }) => path),
  ]);
  return new Set(texts.flatMap(searchWords));
}, new WeakMap());

/**
 * The words that say what a question is about, apart from the values that it names, and those of them that are not in
 * the database's names, comments or values, nor in what people have taught. In another language than English, nearly
 * all are unknown.
 */
export function subjectOf(parts: PromptParts): { words: string[]; unknown: string[]; isEnglish: boolean } {
  const { question, schema, profiles, values, notes, examples } = parts;
  const all = wordsIn(question);
  const words = all.filter((word) => !searchWords(word).every(isGeneral));
  const named = (question.match(NAMED_VALUE) ?? []).flatMap(wordsIn);
  const taught = examples.flatMap((example) => (example.id && !example.isPrecedent ? example.question : []));
  const told = new Set(
    [...values.map(({ text }) => text), ...notes.stable, ...notes.matched, ...taught].flatMap(searchWords),
  );
  const names = [...namesIn(schema)];
  const isKnown = (word: string) =>
    told.has(word) ||
    names.some((name) => isPartOf(word, name) || isPartOf(name, word)) ||
    [...profiles.values()].some((columns) => valuesIn(columns).has(word));
  const unnamed = words.filter((word) => !named.includes(word));
  // A stem may end otherwise than its word does inside a longer name, so both are looked for.
  const unknown = unnamed.filter((word) => ![fold(word), ...searchWords(word)].some(isKnown));
  return { words: unnamed, unknown: [...new Set(unknown)], isEnglish: words.length <= all.length * MOST_SUBJECT_SHARE };
}

/** Whether a table holds text that may answer a question in words of its own, which no list of values shows. */
export function holdsText(table: Table, { profiles, lesson }: PromptParts): boolean {
  const hasProse = profiles.get(table)?.some(({ isProse }) => isProse) ?? false;
  return table.kind === 'fulltext' || (hasProse && lesson !== 'none');
}

function wordsIn(text: string): string[] {
  return text.match(/[\p{L}\p{N}]+/gu) ?? [];
}

function isGeneral(word: string): boolean {
  return isQuestionWord(word) || GENERAL_WORDS.has(word) || /^(\d+|[a-z])$/.test(word);
}
