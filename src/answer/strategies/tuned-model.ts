import { buildPrompt, type PromptParts } from '../../prompt/build-prompt.ts';
import { mayNeedDate } from '../../prompt/wording.ts';
import type { Table } from '../../sql/schema.ts';
import { SMALL_MODEL_STRATEGY } from './small-model.ts';
import type { Strategy } from './strategy.ts';

const FEW_TABLES = 3;

/** For a small model that was tuned on training lines. Every prompt has their form, as it does worse with any other. */
export const TUNED_MODEL_STRATEGY: Strategy = {
  ...SMALL_MODEL_STRATEGY,
  prompts: (parts) => ({
    first: asTrained(parts),
    // Training lines have their tables in any order and number, so other choices give other opinions in the same form.
    others: [
      () => asTrained(withTables(parts, parts.ranked.slice(0, FEW_TABLES))),
      () => asTrained(withTables(parts, parts.schema.tables.toReversed())),
    ],
    examples: [],
  }),
  declines: 'never',
};

/** A training line has no worked examples and no values beside its question, and a date only if its query needs one. */
function asTrained(parts: PromptParts) {
  const today = mayNeedDate(parts.question) ? parts.today : undefined;
  return buildPrompt({ ...parts, examples: [], values: [] }, { today, addsValues: false }).messages;
}

function withTables(parts: PromptParts, tables: Table[]): PromptParts {
  return {
    ...parts,
    schema: { ...parts.schema, tables },
    ranked: parts.ranked.filter((table) => tables.includes(table)),
  };
}
