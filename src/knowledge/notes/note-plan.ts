import { subjectWords } from '../../core/words.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { countTokens } from '../../prompt/count-tokens.ts';
import { bareSchemaTokens } from '../../prompt/fit-schema.ts';
import { instructions } from '../../prompt/wording.ts';
import type { Note } from '../../store/notes.ts';
import { byPriority, type Definition, readDefinition } from './definition.ts';

/** Where a database's definitions go in the prompts of one view. It is the same for every question. */
export interface NotePlan {
  /** In every prompt, oldest first. */
  stable: Definition[];
  /** There is no room for these in every prompt. Each question gets those nearest to it, in `overflowTokens`. */
  overflow: Definition[];
  overflowTokens: number;
  /** These name something that the view lacks, and are in no prompt. */
  withheld: Definition[];
}

/** Notes may take this share of the budget even from the tables, and always leave as much to the tables. */
const SURE_SHARE = 0.3;
/** Left for the question and the stored values that it names. */
const QUESTION_TOKENS = 400;
/** When the notes do not all fit, this share of their room is kept for those nearest to the question. */
const OVERFLOW_SHARE = 0.25;

export function planNotes(view: DatabaseView, notes: Note[], budgetTokens: number): NotePlan {
  const own = notes.filter((note) => note.kind === 'definition');
  if (own.length === 0) return { stable: [], overflow: [], overflowTokens: 0, withheld: [] };
  const parts = view.schema.tables.flatMap((table) => [table, ...table.columns]);
  const schemaWords = new Set(parts.flatMap(({ name }) => subjectWords(name)));
  const definitions = own.map((note) => readDefinition(note, schemaWords));
  const { usable = [], withheld = [] } = Object.groupBy(definitions, ({ text }) =>
    view.hiddenNameIn(text) ? 'withheld' : 'usable',
  );
  const room = roomForNotes(view, budgetTokens);
  if (tokensOf(usable) <= room) return { stable: usable, overflow: [], overflowTokens: 0, withheld };
  const kept = new Set(fitting(byPriority(usable), room * (1 - OVERFLOW_SHARE)));
  const stable = usable.filter((note) => kept.has(note));
  const overflow = byPriority(usable.filter((note) => !kept.has(note)));
  return { stable, overflow, overflowTokens: room - tokensOf(stable), withheld };
}

/** Each in turn that there is still room for. */
export function fitting(definitions: Definition[], roomTokens: number): Definition[] {
  let room = roomTokens;
  return definitions.filter(({ tokens }) => {
    if (tokens > room) return false;
    room -= tokens;
    return true;
  });
}

/** Notes come before sample values and examples, so they get all that the tables' definitions leave. */
function roomForNotes({ schema, sharing }: DatabaseView, budgetTokens: number): number {
  const free = budgetTokens - countTokens(instructions(schema, sharing === 'rows' ? 'examples' : 'none'));
  const sure = budgetTokens * SURE_SHARE;
  return Math.min(Math.max(free - QUESTION_TOKENS - bareSchemaTokens(schema), sure), free - sure);
}

function tokensOf(definitions: Definition[]): number {
  return definitions.reduce((sum, { tokens }) => sum + tokens, 0);
}
