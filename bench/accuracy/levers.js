// Accuracy as each part of the method is added: node bench/accuracy/levers.js FILE DATABASES_DIR

import { mendQuery } from '../../src/answer/mend/mend-query.ts';
import { answerWithSql } from '../../src/answer/run-sql.ts';
import { Conversation } from '../../src/answer/strategies/conversation.ts';
import { withoutVote } from '../../src/answer/strategies/vote.ts';
import { strategyFor } from '../../src/answer/strategies/write-query.ts';
import {
  numberQuestions,
  readQuestionFile,
  sampleQuestions,
  sqliteLocations,
} from '../../src/evaluation/question-set.ts';
import { buildPrompt } from '../../src/prompt/build-prompt.ts';
import { isReplyComplete, readReply } from '../../src/prompt/read-reply.ts';
import { viewOf } from '../rig.js';
import { readArguments } from './measure.js';
import { printVerdicts, tryEach } from './try-each.js';

const [file, folder, options] = readArguments('FILE', 'DATABASES_DIR');
const questions = sampleQuestions(numberQuestions(readQuestionFile(file)), options.sample, options.seed);
const failed = () => ({ status: 'failed' });

async function runAsWritten({ view, model }, messages, mend = () => undefined) {
  const { schema } = view;
  const isComplete = (text) => isReplyComplete(text, schema.dialect);
  const { text } = await model.complete({ messages, isComplete });
  const { kind, sql } = readReply(text, schema.dialect);
  if (kind !== 'sql') return { status: kind === 'unusable' ? 'failed' : kind };
  const ran = await answerWithSql({ view }, { sql });
  const mended = ran.status === 'failed' && mend(sql, schema);
  return mended ? answerWithSql({ view }, { sql: mended }) : ran;
}

/** The query is treated as if it was not mended, so that every warning on it is a check's. */
async function runAndCheck(context, messages) {
  const attempt = await new Conversation(context, messages).attempt();
  return attempt.answer ? withoutVote({ ...attempt, origin: 'written' }) : (attempt.failure ?? attempt);
}

async function tryLevers(entry, { answer, note, parts, database, today }) {
  const { question, gold } = entry;
  const strategy = strategyFor(parts.profile);
  const context = { ...parts, strategy, view: await viewOf(database), today, question };
  const promptParts = await parts.prompter.parts(context.view, question, today);
  const noteOneCall = async (label, outcome) =>
    note(label, { ...(await outcome.catch(failed)), usage: { modelCalls: 1 } }, gold);

  if (options.plain) {
    const { messages } = buildPrompt({ ...promptParts, values: [], examples: [] });
    return noteOneCall('plain prompt', runAsWritten(context, messages));
  }
  const { first } = strategy.prompts(promptParts);
  await noteOneCall('first prompt', runAsWritten(context, first));
  await noteOneCall('+ mending', runAsWritten(context, first, mendQuery));
  await noteOneCall('+ checks', runAndCheck(context, first));
  await note('+ vote and repair', await answer(entry), gold);
}

printVerdicts(await tryEach(questions, sqliteLocations(questions, folder), options, tryLevers));
