import { runSql } from '../../answer/run-sql.ts';
import { sameResult } from '../../answer/same-result.ts';
import { findObstacle } from '../../answer/saved-query.ts';
import { UserError } from '../../core/errors.ts';
import { DAY_MS } from '../../core/time.ts';
import type { Database } from '../../database/database.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { DefinitionEditor } from '../../knowledge/definitions/editor.ts';
import { acceptProposal, proposalYaml, withProposal } from '../../knowledge/definitions/proposals.ts';
import { lossesBetween } from '../../knowledge/definitions/side-effects.ts';
import { schemaUsage } from '../../sql/query/usage.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Origin } from '../../store/examples/pairs.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import { questionKey } from '../../store/pair-keys.ts';
import type { DraftDefinition, Proposal } from '../../store/settings/drafts.ts';
import { type AppParts, memberParts, type Principal, readableBy, requireAdmin } from '../access.ts';
import { isReadable } from './examples.ts';

/** What a draft would do to a verified answer: give it other rows, or end its reuse until it is verified again. */
export interface Effect {
  question: string;
  change: 'other-result' | 'may-differ' | 'set-aside';
}

export interface InboxDraft extends Pick<DraftDefinition, 'id' | 'words' | 'userId'> {
  kind: Proposal['kind'];
  yaml: string;
  /** Undefined if the database cannot be read just now. */
  effects?: Effect[];
  /** How many further verified answers it would change, in conversations that this admin is not in. */
  privateEffects: number;
  /** A sentence on any other metrics that it would stop from working. */
  losses: string[];
}

export interface TroublingQuestion {
  question: string;
  declined: number;
  votedDown: number;
}

type MayRead = (origin: Origin) => boolean;

const RECENT_DAYS = 30;
const MAX_QUESTIONS_READ = 5000;
const MAX_TROUBLING = 10;

/**
 * What waits for an admin on one database: the drafts from people's corrections, and the questions that most often
 * went wrong. In Slack, what was said in a private conversation is shown only to an admin who is in it.
 */
export async function readInbox(
  parts: AppParts,
  principal: Principal,
  database: Database,
  limits: { drafts: number; runMs: number },
) {
  await requireAdmin(parts, principal);
  const { store } = parts;
  const all = await store.drafts.list(database.name);
  const failed = await store.questions.declinedOrVotedDown(
    database.name,
    Date.now() - RECENT_DAYS * DAY_MS,
    MAX_QUESTIONS_READ,
  );
  if (all.length + failed.length === 0) return { drafts: [], moreDrafts: 0, troubling: [] };

  const mayRead = await readerFor(parts, principal);
  const editor = new DefinitionEditor(store, database);
  const signal = AbortSignal.timeout(limits.runMs);
  const drafts: InboxDraft[] = [];
  for (const { id, words, userId, proposal } of all
    .filter((draft) => mayReadDraft(draft, mayRead))
    .slice(0, limits.drafts)) {
    const found = await effectsOf(editor, proposal, signal).catch((error) => {
      if (!(error instanceof UserError || error instanceof QueryError)) throw error;
    });
    const effects = found?.changed.flatMap(({ example, change }) =>
      isReadable(example, mayRead) ? { question: example.question, change } : [],
    );
    const privateEffects = (found?.changed.length ?? 0) - (effects?.length ?? 0);
    drafts.push({
      id,
      words,
      userId,
      kind: proposal.kind,
      yaml: proposalYaml(proposal),
      effects,
      privateEffects,
      losses: found?.losses ?? [],
    });
  }
  return { drafts, moreDrafts: all.length - drafts.length, troubling: mostTroubling(failed.filter(mayRead)) };
}

/** Puts a draft in force, or dismisses it. Resolves to lines for the admin. */
export async function settleDraft(
  parts: AppParts,
  principal: Principal,
  database: Database,
  typed: string,
  verdict: 'accept' | 'dismiss',
) {
  await requireAdmin(parts, principal);
  const { store } = parts;
  const draft = (await store.drafts.list(database.name)).find(({ id }) => id === typed.trim().toLowerCase());
  if (!draft || !mayReadDraft(draft, await readerFor(parts, principal))) {
    throw new UserError('No draft has that id. Another admin may have settled it.');
  }
  const { id, proposal } = draft;
  const editor = new DefinitionEditor(store, database);
  const losses = verdict === 'accept' ? await acceptProposal(editor, proposal) : [];
  await store.drafts.remove(database.name, id, verdict);
  return [verdict === 'accept' ? `The ${proposal.kind} is now in force.` : 'The draft is dismissed.', ...losses];
}

async function readerFor(parts: AppParts, principal: Principal): Promise<MayRead> {
  return principal.kind === 'operator' ? () => true : readableBy(memberParts(parts), principal.userId);
}

function mayReadDraft({ channelId, userId }: DraftDefinition, mayRead: MayRead): boolean {
  return channelId === null || userId === null || mayRead({ channelId, userId });
}

/** Once `signal` fires, no more queries are run, and each that the proposal reaches counts as one that may differ. */
async function effectsOf(editor: DefinitionEditor, proposal: Proposal, signal: AbortSignal) {
  const { store, database } = editor;
  const verified = (await store.review.all(database.name)).filter(
    ({ level, status }) => level === 'verified' && status === 'active',
  );
  const [now, trial] = [await editor.view(), await editor.view(withProposal(await editor.taught(), proposal))];
  const [basisNow, basisThen] = [await now.basis(), await trial.basis()];
  const effects: { example: Reviewed; change: Effect['change'] }[] = [];
  for (const example of verified) {
    const isSetAside =
      basisNow.id !== basisThen.id && (await findObstacle(store, trial, example, [basisNow.id])) === 'basis-changed';
    const change = isSetAside ? 'set-aside' : await changeInResult(example.sql, now, trial, signal);
    if (change) effects.push({ example, change });
  }
  return { changed: effects, losses: lossesBetween(now, trial) };
}

async function changeInResult(sql: string, now: DatabaseView, trial: DatabaseView, signal: AbortSignal) {
  const sqlAndRulesIn = ({ metrics, rules, schema }: DatabaseView) => {
    const plain = metrics.expandIfValid(sql);
    return JSON.stringify([
      plain,
      rules.reaching(schemaUsage(plain, schema).tables).map(({ id, passesOn }) => [id, passesOn]),
    ]);
  };
  if (sqlAndRulesIn(now) === sqlAndRulesIn(trial)) return undefined;
  if (signal.aborted) return 'may-differ';
  try {
    return sameResult(await runSql(now, sql, signal), await runSql(trial, sql, signal)) ? undefined : 'other-result';
  } catch (error) {
    if (error instanceof QueryError || signal.aborted) return 'may-differ';
    throw error;
  }
}

function mostTroubling(failed: { question: string; isDeclined: boolean }[]): TroublingQuestion[] {
  const counted = Array.from(Map.groupBy(failed, ({ question }) => questionKey(question)).values(), (same) => {
    const declined = same.filter(({ isDeclined }) => isDeclined).length;
    return { question: same[0]?.question ?? '', declined, votedDown: same.length - declined };
  });
  return counted.sort((a, b) => b.declined + b.votedDown - a.declined - a.votedDown).slice(0, MAX_TROUBLING);
}
