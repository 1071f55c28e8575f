import type { ValueMatch } from '../catalog/match-values.ts';
import type { Message } from '../model/model.ts';
import type { Schema } from '../sql/schema.ts';
import type { SchemaUsage } from '../sql/usage.ts';
import { UserError } from '../user-error.ts';
import { notesSection, questionAids } from './aids.ts';
import { countMessageTokens, countTokens } from './count-tokens.ts';
import { bareSchemaTokens, fitSchema, type SchemaParts } from './fit-schema.ts';
import { type Day, instructions, questionMessage, threeStepReply } from './wording.ts';

export interface PromptExample {
  /** Set where people taught it. It is not shown. */
  id?: string;
  question: string;
  sql: string;
  usage: SchemaUsage;
  /** Only where the SQL depends on it, so that the model does not copy last year's "last month". */
  day?: Day;
}

export interface PromptParts extends SchemaParts {
  question: string;
  today: Day;
  /** The nearest first. */
  examples: PromptExample[];
  /** Admins' notes: those for every question, and those near this one. */
  notes: { stable: string[]; matched: string[] };
  values: ValueMatch[];
  budgetTokens: number;
}

const EXAMPLES_SHARE = 0.3;

export function buildPrompt(parts: PromptParts): Message[] {
  return fitPrompt(parts).messages;
}

/**
 * What stays the same from one question to the next comes first, so that a model can reuse its work on it. `shown`
 * has the examples that there was room for.
 */
export function fitPrompt(parts: PromptParts): { messages: Message[]; shown: PromptExample[] } {
  const { schema, question, budgetTokens } = parts;
  const system: Message = { role: 'system', content: instructions(schema, parts.lesson) };
  const last: Message = { role: 'user', content: questionMessage(question, parts.today, questionAids(parts)) };
  const notes = notesSection(parts.notes.stable);
  let room = budgetTokens - countMessageTokens([system, last]) - countTokens(notes);
  if (room < budgetTokens / 5) {
    throw new UserError(
      'The question leaves no room for the database. Shorten it, or have ASKROWS_PROMPT_TOKENS raised.',
    );
  }

  // Examples may crowd out values, but not the tables of a schema that would have fitted whole.
  const spare = room - bareSchemaTokens(schema);
  let examplesRoom = Math.min(room * EXAMPLES_SHARE, spare < 0 ? room : spare);
  const examples: Message[] = [];
  const shown: PromptExample[] = [];
  for (const example of parts.examples) {
    const pair = exampleMessages(example, schema);
    const tokens = countMessageTokens(pair);
    if (tokens > examplesRoom) continue;
    // The nearest goes next to the question.
    examples.unshift(...pair);
    shown.push(example);
    examplesRoom -= tokens;
    room -= tokens;
  }
  const content = system.content + fitSchema(parts, question, room) + notes;
  return { messages: [{ ...system, content }, ...examples, last], shown };
}

export function exampleMessages({ question, day, sql, usage }: PromptExample, schema: Schema): Message[] {
  return [
    { role: 'user', content: questionMessage(question, day) },
    { role: 'assistant', content: threeStepReply(sql, usage, schema) },
  ];
}
