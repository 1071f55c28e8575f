import type { Used } from '../knowledge/notes/note-finder.ts';
import type { Usage } from '../model/model.ts';
import type { ColumnsByTable } from '../sql/references.ts';
import type { QueryResult } from '../sql/result.ts';
import type { Cause } from './cause.ts';

export interface Answered {
  status: 'answered';
  /** As the model or the person wrote it, before hidden columns were projected away. */
  sql: string;
  result: QueryResult;
  /** How long the query took, with any model calls in it. */
  queryMs: number;
  /** A sentence for each part of the result that a model judged. They must be shown with it. */
  judged: string[];
  /** What was counted and filtered, in a sentence derived from the SQL. */
  explanation?: string;
  /** Set when a verified example's SQL was run with no model: who verified it, or null for an import. */
  verifiedBy?: string | null;
  /** Plain sentences that must be shown with the result. */
  warnings: string[];
  /** Set by the store, once it has erased the result's rows. */
  isExpired?: boolean;
}

/** The query is written, and needs so many model calls that the asker must agree to them first. */
export interface Confirm {
  status: 'confirm';
  message: string;
  sql: string;
  calls: number;
  /** For the answer, when it comes. */
  warnings: string[];
}

/** `message` says what happened and what to do. It may quote a model or a database, so it is shown as plain text. */
export type Unanswered =
  | { status: 'clarify'; message: string; readings: string[] }
  | { status: 'declined'; cause?: Cause; message: string }
  | { status: 'refused' | 'failed'; cause?: Cause; message: string; sql: string | null };

export type Ending = Answered | Confirm | Unanswered;

/** How a question ended. It survives JSON, and is stored that way. */
export type Outcome = Ending & {
  usage: Usage;
  /** For a follow-up: the question that was answered, in words that stand alone. */
  understood?: string;
  used?: Used;
  /** What its query rests on. */
  basisId?: string;
  /** It may be posted only while all of these are visible. */
  columnsShown?: ColumnsByTable;
};

/** Several bindings are open to the asker, who must pick one. */
export interface Choose {
  status: 'choose';
  message: string;
  choices: { channelId: string; database: string; label: string }[];
  usage: Usage;
}

/** Whatever a question's message can come to show. */
export type Reply = Outcome | Choose;
