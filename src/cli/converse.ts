import type { Ask } from '../answer/answer-question.ts';
import { clarified, type Earlier } from '../answer/follow-up/restate.ts';
import type { Outcome } from '../answer/outcome.ts';
import { UserError } from '../core/errors.ts';
import { printOutcome } from './print-outcome.ts';
import { openLines, type ReadLine } from './read-lines.ts';

type Answer = (asked: Omit<Ask, 'askedAt' | 'grant'>, readLine: ReadLine) => Promise<Outcome>;

const HOW = 'Ask a question, then follow it up. An empty line starts a new subject, and Ctrl-D ends.';

/** Answers each line of standard input as a follow-up to the last that got an answer. */
export async function converse(answer: Answer, json?: boolean): Promise<void> {
  const { readLine, close } = openLines();
  if (process.stdin.isTTY) console.error(HOW);
  let earlier: Earlier | undefined;
  let readings: string[] = [];
  let hasAsked = false;
  try {
    for (let line = await readLine('> '); line !== undefined; line = await readLine('\n> ')) {
      const question = line.trim();
      const chosen = /^\d+$/.test(question) ? readings[Number(question) - 1] : undefined;
      readings = [];
      if (!question) {
        earlier = undefined;
        continue;
      }
      hasAsked = true;
      const asked = chosen ? { question: chosen, isClarified: true } : { question, earlier };
      const outcome = await printOutcome(() => answer(asked, readLine), json);
      const understood = outcome.understood ?? asked.question;
      if (outcome.status === 'answered') earlier = { question: understood, sql: outcome.sql };
      if (outcome.status !== 'clarify') continue;
      readings = outcome.readings.map((reading) => clarified(understood, reading));
      console.error('Or type its number.');
    }
  } finally {
    close();
  }
  if (!hasAsked && !process.stdin.isTTY) throw new UserError('Give a question, or one a line on standard input.');
}
