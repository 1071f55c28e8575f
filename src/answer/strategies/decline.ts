import { anyOfWords, MAX_QUESTION_CHARS, oneLine } from '../../core/text.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { describeBrokenView, type Schema, tableId } from '../../sql/schema.ts';
import type { Unanswered } from '../../store/outcome.ts';
import { allowReading } from '../run-sql.ts';
import { suggestQuestions, tablesThatMatter } from '../suggestions.ts';

/** The prompt has a model decline where "text would have to be read and judged", and its reason tends to echo that. */
const NEEDS_READING =
  /\b(?:be read|read(?:ing)?(?![- ]only)|judg\w+|sentiment|tone|subjective\w*|classif(?:y|ying|ied)|summari[sz]\w+|interpret(?:ing|ed)?|unstructured|free[- ](?:form|text)|natural[- ]language|text(?:ual)? analysis)\b/i;
const TABLES_NAMED = 12;

export function declinedByModel(
  question: string,
  { reason, suggestion }: { reason: string; suggestion?: string },
  view: DatabaseView,
): Unanswered {
  const own = suggestion && oneLine(suggestion).replace(/^["“](.*)["”]$/, '$1');
  const lines = [
    // A model that offers another question has said what there is.
    !(own && reason) && `The model found no way to answer this from the database, which holds: ${tableList(view)}.`,
    reason && `${own ? "The model's" : 'Its'} reason, which was not checked against the data: “${reason}”`,
    ...brokenViewsIn(question, view.schema),
    view.sharing !== 'rows' && NEEDS_READING.test(reason) && allowReading(),
  ];
  return declined(lines, own && own.length <= MAX_QUESTION_CHARS ? [own] : suggestQuestions(view, question));
}

export function declinedAsMissing(
  words: string[],
  { view, question }: { view: DatabaseView; question: string },
): Unanswered {
  const lines = [
    `I found nothing about ${anyOfWords(words)} in the database, which holds: ${tableList(view)}.`,
    'If it is there under another name, use that name, or ask an admin to add a note that says what you mean.',
    ...brokenViewsIn(words.join(' '), view.schema),
  ];
  return declined(lines, suggestQuestions(view, question));
}

function declined(lines: (string | false)[], nearest: string[]): Unanswered {
  return { status: 'declined', message: lines.filter(Boolean).join('\n'), suggestions: nearest.slice(0, 1) };
}

function tableList(view: DatabaseView): string {
  const { schema } = view;
  const names = tablesThatMatter(view)
    .slice(0, TABLES_NAMED)
    .map((table) => tableId(table, schema));
  const rest = schema.tables.length - names.length;
  return `${names.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}

/** Says what is wrong with each view that the text names and that its engine cannot run. */
function brokenViewsIn(text: string, { brokenViews = [] }: Schema): string[] {
  const words = (some: string) => ` ${some.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ')} `;
  return brokenViews.filter(({ name }) => words(text).includes(words(name))).map(describeBrokenView);
}
