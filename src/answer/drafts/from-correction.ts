import { UserError } from '../../core/errors.ts';
import { clip, MAX_QUESTION_CHARS, oneLine } from '../../core/text.ts';
import type { Database } from '../../database/database.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { readDefinitions, writeDefinitions } from '../../knowledge/definitions/definitions-file.ts';
import { DefinitionEditor } from '../../knowledge/definitions/editor.ts';
import { readProposal } from '../../knowledge/definitions/proposals.ts';
import { meaningOf } from '../../metrics/describe.ts';
import { metricsNamedIn } from '../../metrics/named-metrics.ts';
import { addUsage, ModelError, metered, noUsage } from '../../model/model.ts';
import { correctionInstructions, NO_DRAFT } from '../../prompt/drafting.ts';
import { dayOf } from '../../prompt/wording.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Outcome } from '../../store/outcome.ts';
import type { Proposal } from '../../store/settings/drafts.ts';
import type { AnswerParts, Ask } from '../answer-question.ts';
import { askForDraft } from './ask-for-draft.ts';

/** Words that say how a thing ought to be counted, where a plain follow-up says only what is wanted next. */
const SAYS_WHAT_OUGHT = new RegExp(
  [
    String.raw`(?<!\bI )\b(should|must|ought|supposed to)\b[^?]*$|\b(should|must)n['’]?t\b`,
    String.raw`\b(always|never|we) (\w+ )?(count|define|include|exclude|leave)\b|\b(defined as|means)\b[^?]*$`,
    String.raw`\bdo(es)?(n['’]?t| not) count( as|\W*$)|^(no|not quite|(that|this)(['’]s| is) (wrong|incorrect|not right))[,.:;!] +\S+ +\S`,
  ].join('|'),
  'i',
);
const SAYS_WHAT_TO_CHANGE =
  /\b(leave|left) (\w+ )*out\b|\b(exclud|includ|ignor)\w+|\b(without|only|instead|forgot|minus)\b/i;
const MAX_SQL_CHARS = 2000;
/** An inbox that nobody reads is not filled without end. */
const MAX_DRAFTS = 200;

/** Whether the reason for a thumbs-down says what to change, so that the question can be answered again with it. */
export function saysWhatToChange(comment: string): boolean {
  return SAYS_WHAT_OUGHT.test(comment) || SAYS_WHAT_TO_CHANGE.test(comment);
}

/**
 * If an answered follow-up was a correction, drafts the definition that it implies, for admins to accept or dismiss.
 * The answer stands whatever becomes of that.
 */
export async function withDraft(parts: AnswerParts, database: Database, ask: Ask, outcome: Outcome): Promise<Outcome> {
  const { question: words, earlier, followsThumbsDown, channelId = null, askerId = null } = ask;
  const isCorrection = followsThumbsDown || SAYS_WHAT_OUGHT.test(words);
  if (!earlier || !isCorrection || outcome.status !== 'answered') return outcome;
  if ((await parts.store.drafts.list(database.name)).length >= MAX_DRAFTS) return outcome;

  const usage = noUsage();
  const asNote: Proposal = {
    kind: 'note',
    text: clip(oneLine(`For "${earlier.question}": ${words}`), MAX_QUESTION_CHARS),
  };
  // A small model cannot write a definition, so the admin gets the asker's own words.
  const proposal =
    parts.profile.size === 'small'
      ? asNote
      : await propose({ ...parts, model: metered(parts.model, usage) }, database, ask, outcome.sql).catch((error) => {
          if (error instanceof UserError || error instanceof ModelError || error instanceof QueryError) return asNote;
          throw error;
        });
  if (proposal) await parts.store.drafts.add(database.name, { proposal, words, channelId, userId: askerId });
  return { ...outcome, drafted: proposal?.kind, usage: addUsage(outcome.usage, usage) };
}

/** Resolves to undefined if the model finds the correction to be about one question alone. */
async function propose(parts: AnswerParts, database: Database, ask: Ask, sql: string): Promise<Proposal | undefined> {
  const { question: words, earlier, grant, askedAt, signal } = ask;
  const view = await database.view(grant);
  const editor = new DefinitionEditor(parts.store, database);
  const subject = `${earlier?.question} ${words}`;
  const request = [
    ...(await metricsToKnow(editor, view, subject)),
    `The question was: ${earlier?.question}`,
    `The correction: ${words}`,
    `The query that then answered it: ${clip(sql, MAX_SQL_CHARS)}`,
  ].join('\n');
  const known = await parts.prompter.parts(view, clip(subject, MAX_QUESTION_CHARS), dayOf(askedAt, view.timeZone), ask);
  const yaml = await askForDraft(parts.model, known, {
    instructions: correctionInstructions(view.schema.dialect.label),
    request,
    signal,
  });
  if (yaml.trim().toUpperCase().startsWith(NO_DRAFT)) return undefined;
  const read = readDefinitions(yaml);
  if (read.kind !== 'own') throw new UserError('The draft is not in the form of our own file.');
  return readProposal(editor, view, read.file);
}

/** The metrics that a new one may build on or replace. Only a team's own can be shown as they were written. */
async function metricsToKnow(editor: DefinitionEditor, view: DatabaseView, subject: string): Promise<string[]> {
  const { own } = await editor.taught();
  const named = metricsNamedIn(subject, view.metrics.offered);
  return named.map((metric) => {
    const written = Object.hasOwn(own.metrics, metric.name) ? own.metrics[metric.name] : undefined;
    const yaml = written && writeDefinitions({ metrics: { [metric.name]: written } });
    if (yaml && !view.hiddenNameIn(yaml)) return `To change this metric, give it again whole:\n${yaml}`;
    return `A formula may use the metric ${metric.name}, which cannot itself be changed here: ${meaningOf(metric)}`;
  });
}
