import type { CallToolResult } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { definitionNotes } from '../present/definitions.ts';
import { outcomeJson } from '../present/outcome-json.ts';
import type { Outcome } from '../store/outcome.ts';

/** Clients cut a long result without a word, or refuse it. Rows beyond this many characters are left out openly. */
const MAX_ROWS_CHARS = 40_000;
const WARNINGS_TITLE =
  'WARNING. This result may be wrong or incomplete. Tell the user each of these with any figure from it:';
const CANNOT_CONFIRM =
  'Only a person can agree to that, in Slack or at the terminal. Or narrow the query to fewer rows.';

type Rows = { rows: (string | null)[][]; truncated: boolean };

const names = z.array(z.string());

/** The fields that a client can rely on. The rest are those of `--json`. */
export const outcomeSchema = z.looseObject({
  warnings: names.describe('Reasons to doubt the result. Tell the user each of them.'),
  status: z.enum(['answered', 'replied', 'clarify', 'confirm', 'declined', 'refused', 'failed']),
  summary: z.string().optional().describe('A sentence or two, computed from the result.'),
  message: z.string().nullable().describe('Without an answer: the reply in words, or what happened and what to do.'),
  answerId: z.string().optional().describe('Names this answer for the feedback tool.'),
  sql: z.string().nullable(),
  sources: z
    .looseObject({ tables: names, metrics: names, rules: names, dataThrough: z.string().optional() })
    .optional()
    .describe('What the answer rests on. dataThrough is the newest date in its data.'),
  definitions: names.optional().describe('What its metrics mean, and what its standing rules left out.'),
  truncated: z.boolean().describe('Whether there are more rows than these.'),
  columns: names,
  rows: z.array(z.array(z.string().nullable())).describe('Each cell is exact text, or null. Do not round it silently.'),
});

/** Warnings come first, both in the text and in the data, because a client may give its model only one of the two. */
export function outcomeResult(outcome: Outcome, answerId?: string): CallToolResult {
  const { warnings, columns, rows, truncated, parts, message, ...rest } = outcomeJson(outcome);
  // The rows of the first part are given twice.
  const room = MAX_ROWS_CHARS / (1 + (parts?.length ?? 0));
  const own = fitted({ rows, truncated }, room);
  const fittedParts = parts?.map((part) => ('rows' in part ? { ...part, ...fitted(part, room) } : part));
  const cuts = (fittedParts ?? [own]).flatMap((part, at) =>
    'rows' in part && part.truncated ? cutWarning(part, parts && at + 1) : [],
  );
  const definitions = outcome.status === 'answered' ? definitionNotes(outcome) : [];
  const data = {
    warnings: [...warnings, ...cuts],
    ...rest,
    message: outcome.status === 'confirm' ? `${message} ${CANNOT_CONFIRM}` : message,
    answerId,
    definitions: definitions.length > 0 ? definitions : undefined,
    columns,
    ...own,
    parts: fittedParts,
  };
  const { content, structuredContent } = dataResult(data);
  const notice = [WARNINGS_TITLE, ...data.warnings.map((warning) => `- ${warning}`)].join('\n');
  return {
    content: data.warnings.length > 0 ? [{ type: 'text', text: notice }, ...content] : content,
    structuredContent,
    isError: outcome.status === 'refused' || outcome.status === 'failed',
  };
}

/** The data is repeated as text, for clients that do not read structured content. */
export function dataResult(data: Record<string, unknown>): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(data) }], structuredContent: data };
}

export function errorResult(message: string): CallToolResult {
  return { content: [{ type: 'text', text: message }], isError: true };
}

/** Keeps the whole rows that fit, and always the first. No value is shortened. */
function fitted({ rows, truncated }: Rows, roomChars: number): Rows {
  let room = roomChars;
  const end = rows.findIndex((row, at) => {
    room -= JSON.stringify(row).length + 1;
    return at > 0 && room < 0;
  });
  return end < 0 ? { truncated, rows } : { truncated: true, rows: rows.slice(0, end) };
}

function cutWarning({ rows }: Rows, part?: number): string {
  const shown = rows.length === 1 ? 'row is' : `${rows.length} rows are`;
  const where = part ? ` for part ${part}` : '';
  return `Only the first ${shown} given${where}, and there are more. Do not count or add them up; use a query that does.`;
}
