// Accuracy as each part of the method is added: node bench/accuracy/levers.js FILE DATABASES_DIR

import { answerWithSql } from '../../src/answer/answer-question.ts';
import { Conversation } from '../../src/answer/conversation.ts';
import { mendQuery } from '../../src/answer/mend/mend-query.ts';
import { chooseAnswer } from '../../src/answer/vote.ts';
import { sqliteLocations } from '../../src/cli/eval.ts';
import { askFor } from '../../src/evaluation/ask-for.ts';
import { numberQuestions, readQuestionFile, sampleQuestions } from '../../src/evaluation/question-set.ts';
import { answerWithExamples } from '../../src/learning/answerer.ts';
import { buildPrompt } from '../../src/prompt/build-prompt.ts';
import { isReplyComplete, readReply } from '../../src/prompt/read-reply.ts';
import { readArguments } from './measure.js';
import { printVerdicts, tryEach } from './try-each.js';

const [file, folder, options] = readArguments('FILE', 'DATABASES_DIR');
const questions = sampleQuestions(numberQuestions(readQuestionFile(file)), options.sample, options.seed);
const usage = { modelCalls: 1 };

const verdicts = await tryEach(questions, sqliteLocations(questions, folder), options, async (entry, tools) => {
  const { answer, parts, database, today } = tools;
  const { model, prompter, isSmallModel } = parts;
  const { question } = entry;
  const view = await database.view();
  const { schema } = view;
  const note = (label, outcome) => tools.note(label, { usage, ...outcome }, entry.gold);
  const failed = () => ({ status: 'failed' });

  async function runAsWritten(promptParts, mend = () => undefined) {
    const isComplete = (text) => isReplyComplete(text, schema.dialect);
    const { text } = await model.complete({ messages: buildPrompt(promptParts), isComplete });
    const { kind, sql } = readReply(text, schema.dialect);
    if (kind !== 'sql') return { status: kind === 'unusable' ? 'failed' : kind };
    const ran = await answerWithSql({ view }, { sql });
    const mended = ran.status === 'failed' && mend(sql, schema);
    return { ...(mended ? await answerWithSql({ view }, { sql: mended }) : ran), usage };
  }

  const all = await prompter.parts(view, question, today);
  await note('plain prompt', await runAsWritten({ ...all, values: [], examples: [] }).catch(failed));
  await note('+ value matching', await runAsWritten({ ...all, examples: [] }).catch(failed));
  await note('+ worked examples', await runAsWritten(all).catch(failed));
  await note('+ mending', await runAsWritten(all, mendQuery).catch(failed));

  const trial = { view, today, question, isSmallModel };
  const turn = await new Conversation(trial, model, buildPrompt(all)).next().catch(failed);
  // As if not mended, so that every warning in this row is a check's.
  await note('+ checks', turn.answer ? chooseAnswer([{ ...turn, origin: 'written' }], false) : (turn.failure ?? turn));
  const alone = { ...parts, secondOpinion: false };
  await note('+ repair', await answerWithExamples(alone, database, askFor(entry, today.date, view)));
  await note('+ vote', await answer(entry));
});
printVerdicts(verdicts);
