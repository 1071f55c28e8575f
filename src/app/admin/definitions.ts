import type { AnswerParts } from '../../answer/answer-question.ts';
import { quickStart } from '../../answer/drafts/quick-start.ts';
import type { Database } from '../../database/database.ts';
import { grantOf } from '../../database/grant.ts';
import { writeDefinitions } from '../../knowledge/definitions/definitions-file.ts';
import { DefinitionEditor } from '../../knowledge/definitions/editor.ts';
import { MetricBook } from '../../knowledge/definitions/metric-book.ts';
import { RuleBook } from '../../knowledge/definitions/rule-book.ts';
import { type AppParts, type Principal, requireAdmin, requireOperator } from '../access.ts';

/** Opens a database's metrics, to import, export or remove them. */
export async function openMetrics(parts: AppParts, principal: Principal, database: Database): Promise<MetricBook> {
  await requireAdmin(parts, principal);
  return new MetricBook(new DefinitionEditor(parts.store, database));
}

/** `only` is the table limit of the channel that the admin is in. */
export async function listMetrics(parts: AppParts, principal: Principal, database: Database, only: string[] | null) {
  const book = await openMetrics(parts, principal, database);
  return book.list(grantOf({ database: database.name, only }).for('operator'));
}

/** Opens a database's standing rules, which hold for every channel that asks it. */
export async function openRules(parts: AppParts, principal: Principal, database: Database): Promise<RuleBook> {
  await requireAdmin(parts, principal);
  return new RuleBook(new DefinitionEditor(parts.store, database));
}

/** Drafts a file of definitions for a database, and saves nothing. */
export async function draftDefinitions(
  { store }: AppParts,
  principal: Principal,
  database: Database,
  answering: AnswerParts,
  onProgress: (line: string) => void,
) {
  requireOperator(principal);
  const { file, leftOut } = await quickStart(answering, new DefinitionEditor(store, database), onProgress);
  return { yaml: writeDefinitions(file), leftOut };
}
