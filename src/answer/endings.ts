import { commandNames } from '../core/command-names.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { describeBrokenView, tableId } from '../sql/schema.ts';
import type { Unanswered } from './outcome.ts';

const allowReading = () =>
  `A model may not read the text in this database. An admin can allow that with "${commandNames.admin} sharing rows", or ` +
  '"askrows sharing rows".';
/** The prompt has a model decline where "text would have to be read and judged", and its reason tends to echo that. */
const NEEDS_READING =
  /\b(?:be read|read(?:ing)?(?![- ]only)|judg\w+|sentiment|tone|subjective\w*|classif(?:y|ying|ied)|summari[sz]\w+|interpret(?:ing|ed)?|unstructured|free[- ](?:form|text)|natural[- ]language|text(?:ual)? analysis)\b/i;
const TABLES_NAMED = 12;

/** The ending for BlendSQL that a model wrote, on a database whose rows a model may not see. */
export function mayNotRead(view: DatabaseView): Unanswered | undefined {
  if (view.sharing === 'rows') return undefined;
  return { status: 'declined', cause: 'may-not-read', message: `This needs text to be read. ${allowReading()}` };
}

export function declined(question: string, reason: string, { schema, sharing }: DatabaseView): Unanswered {
  const names = schema.tables.slice(0, TABLES_NAMED).map((table) => tableId(table, schema));
  const rest = schema.tables.length - names.length;
  const words = (text: string) => ` ${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ')} `;
  const asked = schema.brokenViews?.filter(({ name }) => words(question).includes(words(name))) ?? [];
  const lines = [
    `The model found no way to answer this from the database, which holds: ${names.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}.`,
    reason && `Its reason, which was not checked against the data: “${reason}”`,
    ...asked.map(describeBrokenView),
    sharing !== 'rows' && NEEDS_READING.test(reason) && allowReading(),
  ];
  return { status: 'declined', message: lines.filter(Boolean).join('\n') };
}

export function clarify(readings: string[]): Unanswered {
  const message = 'That can be read in more than one way. Ask again with the one you mean.';
  return { status: 'clarify', message, readings };
}
