import { anyOfWords } from '../../core/text.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { describeBrokenView, type Schema, tableId } from '../../sql/schema.ts';
import type { Unanswered } from '../../store/outcome.ts';
import { allowReading } from '../run-sql.ts';

/** The prompt has a model decline where "text would have to be read and judged", and its reason tends to echo that. */
const NEEDS_READING =
  /\b(?:be read|read(?:ing)?(?![- ]only)|judg\w+|sentiment|tone|subjective\w*|classif(?:y|ying|ied)|summari[sz]\w+|interpret(?:ing|ed)?|unstructured|free[- ](?:form|text)|natural[- ]language|text(?:ual)? analysis)\b/i;
const TABLES_NAMED = 12;

export function declinedByModel(question: string, reason: string, { schema, sharing }: DatabaseView): Unanswered {
  return declined([
    `The model found no way to answer this from the database, which holds: ${tableList(schema)}.`,
    reason && `Its reason, which was not checked against the data: “${reason}”`,
    ...brokenViewsIn(question, schema),
    sharing !== 'rows' && NEEDS_READING.test(reason) && allowReading(),
  ]);
}

export function declinedAsMissing(words: string[], { schema }: DatabaseView): Unanswered {
  return declined([
    `I found nothing about ${anyOfWords(words)} in the database, which holds: ${tableList(schema)}.`,
    'If it is there under another name, use that name, or ask an admin to add a note that says what you mean.',
    ...brokenViewsIn(words.join(' '), schema),
  ]);
}

function declined(lines: (string | false)[]): Unanswered {
  return { status: 'declined', message: lines.filter(Boolean).join('\n') };
}

function tableList(schema: Schema): string {
  const names = schema.tables.slice(0, TABLES_NAMED).map((table) => tableId(table, schema));
  const rest = schema.tables.length - names.length;
  return `${names.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}

/** Says what is wrong with each view that the text names and that its engine cannot run. */
function brokenViewsIn(text: string, { brokenViews = [] }: Schema): string[] {
  const words = (some: string) => ` ${some.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ')} `;
  return brokenViews.filter(({ name }) => words(text).includes(words(name))).map(describeBrokenView);
}
