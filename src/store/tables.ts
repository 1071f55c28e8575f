import type { Kysely } from 'kysely';

// Only text and integers, which SQLite and PostgreSQL read alike: flags are 0 or 1, lists are JSON text, and times
// are milliseconds since 1970.
type Flag = 0 | 1;

export type QuestionState = 'queued' | 'running' | 'answered' | 'waiting' | FinalState;
/** `cancelled`: no answer was due, and the asker was told why. `undeliverable`: the asker could not be reached. */
export type FinalState = 'delivered' | 'cancelled' | 'undeliverable';
export type ExampleLevel = 'confirmed' | 'verified';
export type SharingLevel = 'schema' | 'samples' | 'rows';
export type NoteSource = 'admin' | 'dbt';
export type VoteDirection = 'up' | 'down';

export interface Tables {
  bindings: {
    channel_id: string;
    database_name: string;
    only_tables: string | null;
    allow_guests: Flag;
    allow_external: Flag;
  };
  database_options: { database_name: string; name: string; value: string };
  visibility_rules: {
    database_name: string;
    table_name: string;
    /** A key cannot hold NULL, and SQLite allows a column named '', so a rule for a whole table needs its own mark. */
    scope: 'table' | 'column';
    column_name: string;
    visible: Flag;
  };
  known_schemas: { database_name: string; tables: string };
  cache: { database_name: string; kind: string; cache_key: string; value: string; saved_at: number };
  questions: {
    id: string;
    unique_key: string;
    channel_id: string;
    thread_ts: string | null;
    user_id: string;
    text: string;
    response_url: string | null;
    asked_at: number;
    /** The database's reporting zone when the prompt was written. */
    time_zone: string | null;
    database_name: string | null;
    only_tables: string | null;
    placeholder_ts: string | null;
    outcome: string | null;
    /** Set only when answered, and apart from the outcome, so that a vote needs none of the result's rows. */
    answer_sql: string | null;
    state: QuestionState;
    attempts: number;
    retries: number;
    lease_token: string | null;
    /** When it may next be claimed: the end of its lease or of its backoff. NULL while waiting, and once finished. */
    due_at: number | null;
    progress_at: number | null;
    /** Both are set only while the outcome is one that the asker must agree to. */
    confirm_calls: number | null;
    confirm_at: number | null;
    /** The last outcome that the asker agreed to. */
    approved: string | null;
  };
  votes: {
    question_id: string;
    user_id: string;
    direction: VoteDirection;
    /** Cleared when an admin later calls the example wrong. */
    by_admin: Flag;
    /** The example that this vote backs. */
    example_id: string | null;
    voted_at: number;
  };
  examples: {
    id: string;
    database_name: string;
    position: number;
    question: string;
    /** A hash of its `questionKey`. */
    question_key: string;
    sql: string;
    level: ExampleLevel;
    imported: Flag;
    verified_by: string | null;
    asked_on: string | null;
    time_zone: string | null;
  };
  example_sets: { database_name: string; revision: string };
  notes: { database_name: string; id: string; position: number; source: NoteSource; content: string };
  note_sets: { database_name: string; revision: string };
}

export type StoreDb = Kysely<Tables>;
