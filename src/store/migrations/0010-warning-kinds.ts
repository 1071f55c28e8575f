import type { Kysely } from 'kysely';
import { z } from 'zod';

interface Touched {
  questions: { id: string; outcome: string | null; decided: string | null };
  schedules: { id: string; warnings: string };
}

// Only the warnings that outlast a scheduled run, or that follow people's verdicts, need their own kinds. Their
// sentences are spelled out here as they were stored, since the product's wording is free to change.
const noteLeftOut = (reason: string) =>
  `A note that may apply to this question was left out, because ${reason}. The answer may not follow it. An admin can see which in the list of notes.`;
const KINDS = Object.entries({
  repaired:
    "The model's first query had a fault and was rewritten. Such answers are wrong more often, so check this one.",
  mended:
    "The model's query named a table or column wrongly, and the nearest that exists was used. Check that it is the one you mean.",
  unconfirmed: 'No second query could be made to confirm this answer, so check it.',
  'no-table': 'This query reads no table, so the result comes from the model and not from your data.',
  'note-did-not-fit': noteLeftOut('the notes are too long to all be sent to the model'),
  'note-withheld': noteLeftOut('it names data that cannot be used here'),
});
const VERDICTS = Object.entries({
  rejected: 'An admin has rejected this query for this question. Do not rely on the result.',
  disputed: 'Someone has marked this query as wrong for this question, and no admin has cleared it. Check the result.',
  elsewhere: 'This query was marked as wrong for a question that was worded otherwise. Check the result.',
});
const DISAGREED =
  /^A second query for the same question gave another result(?: \((.*)\))?( when this was first asked)?\. At least one/;

const sentences = z.array(z.string().transform(toWarning));

/** Turns each stored warning from a sentence into an object with a kind. */
export async function up(db: Kysely<Touched>): Promise<void> {
  for (const column of ['outcome', 'decided'] as const) {
    const warned = await db.selectFrom('questions').select('id').where(column, 'like', '%"warnings":["%').execute();
    // Outcomes are read one at a time, as each can hold megabytes of rows.
    for (const { id } of warned) {
      const row = await db.selectFrom('questions').select(column).where('id', '=', id).executeTakeFirstOrThrow();
      const outcome = z.looseObject({ warnings: sentences }).parse(JSON.parse(String(row[column])));
      await db.updateTable('questions').set(column, JSON.stringify(outcome)).where('id', '=', id).execute();
    }
  }
  for (const { id, warnings } of await db.selectFrom('schedules').select(['id', 'warnings']).execute()) {
    const converted = JSON.stringify(sentences.parse(JSON.parse(warnings)));
    await db.updateTable('schedules').set({ warnings: converted }).where('id', '=', id).execute();
  }
}

function toWarning(text: string): object {
  const [kind] = KINDS.find(([, sentence]) => sentence === text) ?? [];
  if (kind) return { kind };
  const [verdict] = VERDICTS.find(([, sentence]) => sentence === text) ?? [];
  if (verdict) return { kind: 'known-doubt', verdict };
  const [disagreed, figure, when] = DISAGREED.exec(text) ?? [];
  return disagreed ? { kind: 'disagreed', figure, isFromFirstRun: when ? true : undefined } : { kind: 'other', text };
}
