// Accuracy as each part of the method is added: node bench/accuracy/levers.js FILE DATABASES_DIR

import { mendQuery } from '../../src/answer/mend/mend-query.ts';
import { answerWithSql } from '../../src/answer/run-sql.ts';
import { Conversation } from '../../src/answer/strategies/conversation.ts';
import { withoutVote } from '../../src/answer/strategies/vote.ts';
import { strategyFor } from '../../src/answer/strategies/write-query.ts';
import {
  askFor,
  numberQuestions,
  readQuestionFile,
  sampleQuestions,
  sqliteLocations,
} from '../../src/evaluation/question-set.ts';
import { buildPrompt } from '../../src/prompt/build-prompt.ts';
import { isReplyComplete, readReply } from '../../src/prompt/read-reply.ts';
import { answerIn, viewOf } from '../rig.js';
import { readArguments } from './measure.js';
import { printVerdicts, tryEach } from './try-each.js';

const [file, folder, options] = readArguments('FILE', 'DATABASES_DIR');
const questions = sampleQuestions(numberQuestions(readQuestionFile(file)), options.sample, options.seed);
const locations = sqliteLocations(questions, folder);
const failed = () => ({ status: 'failed' });

async function runAsWritten({ view, model }, promptParts, mend = () => undefined) {
  const { schema } = view;
  const isComplete = (text) => isReplyComplete(text, schema.dialect);
  const { text } = await model.complete({ messages: buildPrompt(promptParts).messages, isComplete });
  const { kind, sql } = readReply(text, schema.dialect);
  if (kind !== 'sql') return { status: kind === 'unusable' ? 'failed' : kind };
  const ran = await answerWithSql({ view }, { sql });
  const mended = ran.status === 'failed' && mend(sql, schema);
  return mended ? answerWithSql({ view }, { sql: mended }) : ran;
}

function pass(use) {
  return tryEach(questions, locations, options, async (entry, { note, parts, database, today }) => {
    const { question, gold } = entry;
    const context = { ...parts, strategy: strategyFor(parts.profile), view: await viewOf(database), today, question };
    await use(context, await parts.prompter.parts(context.view, question, today), {
      once: async (label, outcome) => note(label, { ...(await outcome.catch(failed)), usage: { modelCalls: 1 } }, gold),
      whole: async (label, more) =>
        note(label, await answerIn({ ...parts, ...more }, database, askFor(entry, today.date, context.view)), gold),
    });
  });
}

async function withExamples(context, all, { once, whole }) {
  await once('+ worked examples', runAsWritten(context, all));
  await once('+ mending', runAsWritten(context, all, mendQuery));
  // As if not mended, so that every warning in this row is a check's.
  const alone = (attempt) =>
    attempt.answer ? withoutVote({ ...attempt, origin: 'written' }) : (attempt.failure ?? attempt);
  await once('+ checks', new Conversation(context, buildPrompt(all).messages).attempt().then(alone));
  await whole('+ repair', { profile: { ...context.profile, secondOpinions: 'after-repair' } });
  await whole('+ vote', { profile: { ...context.profile, secondOpinions: 'always' } });
}

async function withoutExamples(context, all, { once }) {
  await once('plain prompt', runAsWritten(context, { ...all, values: [], examples: [] }));
  if (!options.plain) await once('+ value matching', runAsWritten(context, { ...all, examples: [] }));
}

// In two passes, since a local model would otherwise read the examples again for every question.
printVerdicts([...(await pass(withoutExamples)), ...(options.plain ? [] : await pass(withExamples))]);
