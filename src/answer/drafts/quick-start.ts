import { UserError } from '../../core/errors.ts';
import { clip, MAX_QUESTION_CHARS } from '../../core/text.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { type DefinitionsFile, partsOfDraft, readDefinitions } from '../../knowledge/definitions/definitions-file.ts';
import type { DefinitionEditor } from '../../knowledge/definitions/editor.ts';
import { exportOwnFile, planImport } from '../../knowledge/definitions/own-file.ts';
import type { PromptParts } from '../../prompt/build-prompt.ts';
import { quickStartInstructions } from '../../prompt/drafting.ts';
import { bareSchemaTokens } from '../../prompt/fit-schema.ts';
import { dayOf } from '../../prompt/wording.ts';
import { referenceOf } from '../../sql/keys.ts';
import { idPart, type Schema, type Table, tableId } from '../../sql/schema.ts';
import type { AnswerParts } from '../answer-question.ts';
import { askForDraft } from './ask-for-draft.ts';

/** A call takes tables until their bare definitions fill this share of the budget. The rest is for their values. */
const TABLES_SHARE = 0.35;
const MAX_CALLS = 10;
const MAX_EXAMPLES = 8;
const MAX_EXAMPLE_CHARS = 400;

/**
 * Drafts a file of definitions: what the database already has, the links that its names suggest, and what a model
 * makes of its tables. Each addition is tried on the database, and `leftOut` names those that failed. Nothing is saved.
 */
export async function quickStart(
  { model, prompter, profile }: AnswerParts,
  editor: DefinitionEditor,
  onProgress: (line: string) => void,
) {
  const view = await editor.view();
  const existing = await exportOwnFile(editor);
  let file: DefinitionsFile = { ...existing, links: { ...likelyLinks(view.schema), ...existing.links } };
  const leftOut: string[] = [];

  const batches = inBatches(view.schema, profile.promptTokens * TABLES_SHARE);
  for (const [at, tables] of batches.slice(0, MAX_CALLS).entries()) {
    onProgress(`Drafting for ${tables.length} tables (call ${at + 1} of ${Math.min(batches.length, MAX_CALLS)})`);
    // The tables' names stand for a question, so that the examples about them are found.
    const subject = clip(tables.map(({ name }) => name).join(' '), MAX_QUESTION_CHARS);
    const parts = await prompter.parts(
      { ...view, schema: { ...view.schema, tables } },
      subject,
      dayOf(new Date(), view.timeZone),
    );
    const instructions = quickStartInstructions(view.schema.dialect.label);
    const yaml = await askForDraft(model, parts, { instructions, request: requestFor(view, file, parts.examples) });
    const drafted = partsOfDraft(yaml);
    if (drafted.length === 0)
      leftOut.push(`The model's reply for ${tables.map(({ name }) => name).join(', ')}, which held no definitions.`);
    for (const part of drafted) {
      try {
        file = await withPart(editor, file, part.yaml);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        leftOut.push(`${part.what}: ${error.message.replace(/^Line .*?: |\n.*/g, '')}`);
      }
    }
  }
  const unread = batches.slice(MAX_CALLS).flat().length;
  if (unread > 0)
    leftOut.push(
      `${unread} further tables, since a draft makes at most ${MAX_CALLS} calls. Hide those that nobody asks about.`,
    );
  return { file, leftOut };
}

function requestFor({ metrics }: DatabaseView, file: DefinitionsFile, examples: PromptParts['examples']): string {
  const taken = [...new Set([...metrics.offered.map(({ name }) => name), ...Object.keys(file.metrics ?? {})])];
  const taught = examples.filter(({ id }) => id).slice(0, MAX_EXAMPLES);
  return [
    ...(taken.length > 0 ? [`These metrics exist already: ${clip(taken.join(', '), 1500)}`] : []),
    ...taught.map(
      ({ question, sql }) => `People approved this answer to "${question}": ${clip(sql, MAX_EXAMPLE_CHARS)}`,
    ),
    'Which definitions should this database have?',
  ].join('\n');
}

/** Adds one part of a model's draft, unless the file has it already. Throws a `UserError` if it does not work. */
async function withPart(editor: DefinitionEditor, file: DefinitionsFile, yaml: string): Promise<DefinitionsFile> {
  const read = readDefinitions(yaml);
  if (read.kind !== 'own') return file;
  const { rules = [], metrics, descriptions } = read.file;
  // Only a metric that builds on others needs them for its trial.
  const needsOthers = Object.values(metrics ?? {}).some(({ table }) => !table);
  const trial = { ...read.file, links: file.links, ...(needsOthers && { metrics: { ...metrics, ...file.metrics } }) };
  await planImport(editor, trial, read.faultAt, 'add');
  const isNew = (rule: (typeof rules)[number]) =>
    !file.rules?.some(({ table, keep }) => table === rule.table && keep === rule.keep);
  const withNew = <Item>(old: Record<string, Item> = {}, added: Record<string, Item> = {}) => ({
    ...old,
    ...added,
    ...old,
  });
  return {
    ...file,
    rules: [...(file.rules ?? []), ...rules.filter(isNew)],
    metrics: withNew(file.metrics, metrics),
    descriptions: withNew(file.descriptions, descriptions),
  };
}

/** The columns whose names say that they refer to another table, where no key does. */
function likelyLinks(schema: Schema): Record<string, string> {
  const links = schema.tables.flatMap((table) =>
    table.columns.flatMap((column) => {
      const isDeclared = table.foreignKeys.some(({ columns }) => columns.includes(column.name));
      const target = isDeclared ? undefined : referenceOf(schema, { table, column });
      const place = (one: Table, name: string) => `${tableId(one, schema)}.${idPart(name)}`;
      return target ? [[place(table, column.name), place(target.table, target.column.name)]] : [];
    }),
  );
  return Object.fromEntries(links);
}

function inBatches(schema: Schema, tokens: number): Table[][] {
  const batches: Table[][] = [];
  for (const table of schema.tables) {
    const last = batches.at(-1);
    if (last && bareSchemaTokens({ ...schema, tables: [...last, table] }) <= tokens) last.push(table);
    else batches.push([table]);
  }
  return batches;
}
