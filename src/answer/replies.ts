import { clip, oneLine } from '../core/text.ts';
import { subjectWords } from '../core/words.ts';
import type { DatabaseView } from '../database/database-view.ts';
import type { Metric } from '../metrics/definitions.ts';
import { labelOf, meaningOf } from '../metrics/describe.ts';
import { hasColumns } from '../sql/references.ts';
import { isKeyColumn, type Table, tableId } from '../sql/schema.ts';
import type { Replied } from '../store/outcome.ts';
import type { Earlier } from './follow-up/restate.ts';
import { columnLabel } from './labels.ts';
import { readRequest } from './requests.ts';
import { suggestQuestions } from './suggestions.ts';

// Replies that need neither a query nor a model, to the commonest things that people say in English. A large model
// replies to whatever these miss.

interface Heard {
  view: DatabaseView;
  /** What the person typed. */
  text: string;
  earlier?: Earlier;
  /** The admins' notes that define a term. */
  notesOn(term: string): Promise<string[]>;
  /** Whether the model can itself reply in words. */
  canModelReply: boolean;
}

const MAX_TABLES = 6;
const MAX_COLUMNS = 12;
const MAX_METRICS = 6;
const MAX_DESCRIPTION_CHARS = 200;

const PRAISE = String.raw`thanks?( you)?( (so|very) much| a lot)?|many thanks|thx|ty|cheers|danke|merci|gracias|great|perfect|nice|awesome|cool|brilliant|ok(ay)?|got it|(that|this)('s| is| was)? (helps|helpful|great|perfect|all|useful)|:\+1:|:pray:|👍|🙏`;
const THANKS = new RegExp(`^((${PRAISE})[\\s,.!]*){1,4}$`, 'iu');
const GREETING = /^(hi|hello|hey|good (morning|afternoon))( there)?$/i;
const THAT = '(that|this|it|these|those)( (number|figure|result|answer|total)s?)?';
const HOW = new RegExp(
  `^(how (did|do) you (get( to)?|calculate|compute|work out|arrive at|come up with) ${THAT}|how did you work ${THAT} out|` +
    `how (was|is|were|are) ${THAT} (calculated|computed|worked out)|where (does|did|do) ${THAT} come from|explain ${THAT})$`,
  'i',
);
const MEANING =
  /^(?:what (?:does|do) (.+) mean|what (?:is meant|do (?:we|you) mean) by (.+)|how (?:is|are) (.+) defined|how do (?:we|you) define (.+)|define (.+)|what(?:'s| is) (?:the|our) definition of (.+))$/i;
const HOLDINGS =
  /^what (?:data|information|info|tables) (?:do (?:we|you) have|is there|have we got) (?:on|about|for) (.+)$/i;

/** Resolves to undefined for anything that may need the data, or the model. */
export async function replyInWords(heard: Heard): Promise<Replied | undefined> {
  const { view, earlier, canModelReply } = heard;
  const text = oneLine(heard.text).replace(/[\s?.!]+$/, '');
  if (THANKS.test(text)) return replied(['Glad to help.']);
  if (GREETING.test(text)) return replied(['Hello. Ask me about the data in plain words.'], suggestQuestions(view));
  if (!earlier && (HOW.test(text) || readRequest(text))) {
    return replied(['Say that in the thread under the answer that you mean, so that I know which it is.']);
  }
  if (earlier && HOW.test(text)) return howItWasWorkedOut(earlier, view);

  const [term, subject] = [MEANING.exec(text)?.slice(1).join(''), HOLDINGS.exec(text)?.[1]];
  const lines = term ? await meaningsOf(term, heard) : subject ? holdingsOn(subject, view) : [];
  if (lines.length > 0) return replied(lines, subject ? suggestQuestions(view, subject) : undefined);
  if (canModelReply || !(term ?? subject)) return undefined;
  const nothing = term
    ? `Nobody has defined “${term}” here. An admin can add a note or a metric for it.`
    : `No table or column is named for “${subject}”.`;
  return replied([nothing], suggestQuestions(view, text));
}

function replied(lines: string[], suggestions?: string[]): Replied {
  return { status: 'replied', message: lines.join('\n'), suggestions };
}

function howItWasWorkedOut({ answer }: Earlier, { schema }: DatabaseView): Replied {
  if (!answer || !hasColumns(schema, answer.columnsShown ?? [])) {
    return replied(['That answer no longer stands, so I cannot explain it. Ask the question again.']);
  }
  const { sql, explanation, sources, columnsShown } = answer;
  const steps = explanation?.split('\n').map((step) => `• ${step}`);
  const lines = steps ? ['This is how it was worked out:', ...steps] : ['I cannot put its SQL into plain words.'];
  return { ...replied(lines), explains: { sql, sources }, columnsShown };
}

async function meaningsOf(term: string, { view, notesOn }: Heard): Promise<string[]> {
  const words = new Set(subjectWords(term));
  const isNamed = (name: string) => words.size > 0 && new Set(subjectWords(name)).symmetricDifference(words).size === 0;
  const metrics = view.metrics.offered.filter((metric) => isNamed(metric.name) || isNamed(labelOf(metric)));
  return [...metrics.slice(0, MAX_METRICS).map(metricLine), ...(await notesOn(term))];
}

function holdingsOn(subject: string, { schema, metrics }: DatabaseView): string[] {
  const words = new Set(subjectWords(subject));
  const isAbout = (name: string) => words.size > 0 && words.isSubsetOf(new Set(subjectWords(name)));
  const tables = schema.tables.filter(({ name }) => isAbout(name));
  if (tables.length === 0) return [];
  const related = metrics.offered.filter((metric) => isAbout(`${metric.name} ${labelOf(metric)}`));
  const lineFor = (table: Table) => {
    const columns = table.columns.filter((column) => !isKeyColumn(table, column));
    const names = columns.slice(0, MAX_COLUMNS).map((column) => columnLabel({ table, column }));
    const rest = columns.length > MAX_COLUMNS ? ` and ${columns.length - MAX_COLUMNS} more` : '';
    const description = table.comment ? ` (${clip(oneLine(table.comment), MAX_DESCRIPTION_CHARS)})` : '';
    return `• The table ${tableId(table, schema)}${description}${names.length > 0 ? `, with ${names.join(', ')}${rest}` : ''}.`;
  };
  return [
    'This is what I have under that name:',
    ...tables.slice(0, MAX_TABLES).map(lineFor),
    ...(tables.length > MAX_TABLES ? [`• ${tables.length - MAX_TABLES} more tables.`] : []),
    ...related.slice(0, MAX_METRICS).map((metric) => `• ${metricLine(metric)}`),
  ];
}

function metricLine(metric: Metric): string {
  return `${labelOf(metric)}: ${meaningOf(metric)}`;
}
