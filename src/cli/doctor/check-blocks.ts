import { WebAPIPlatformError, type WebClient } from '@slack/web-api';
import { z } from 'zod';
import type { Outcome } from '../../answer/outcome.ts';
import { noUsage } from '../../model/model.ts';
import { messageForms } from '../../slack/messages/message-forms.ts';
import type { Exchange } from '../../slack/messages/outline.ts';
import { repeatForm } from '../../slack/messages/schedules.ts';
import { correctionForm } from '../../slack/review/correction-form.ts';
import { loggable } from '../../slack/slack-errors.ts';
import { type Finding, ok, problem, warning } from './finding.ts';

const QUESTION = 'What were the sales in each region?';
const SQL = 'SELECT region, sum(total) AS sales FROM orders GROUP BY region';
const ANSWER: Outcome = {
  usage: noUsage(),
  status: 'answered',
  sql: SQL,
  result: {
    columns: ['region', 'sales'],
    rows: Object.entries({ North: '1200', South: '950', East: '700', West: '430' }).map(([region, sales]) => [
      { type: 'text', text: region },
      { type: 'number', text: sales },
    ]),
    truncated: false,
  },
  queryMs: 10,
  judged: [],
  warnings: ['This is a made-up answer.'],
};
/** Between them, these have every kind of block that a question's message can have. */
const OUTCOMES: Record<string, Exchange['outcome']> = {
  'a placeholder': null,
  'an answer with a table': ANSWER,
  'an answer with one figure': {
    ...ANSWER,
    result: { ...ANSWER.result, columns: ['sales'], rows: [[{ type: 'number', text: '3280' }]] },
  },
  'a request to choose': {
    status: 'clarify',
    message: QUESTION,
    readings: ['Before tax', 'After tax'],
    usage: noUsage(),
  },
};

const refusalSchema = z.object({
  error: z.string().regex(/^invalid_(blocks|message|view)/),
  errors: z.array(z.object({ pointer: z.string(), message: z.string() }).partial()).catch([]),
});

/** Has Slack check what the bot's own builders make of a made-up question. Nothing is posted. */
export async function* checkBlocks(client: WebClient, userId: string): AsyncGenerator<Finding> {
  try {
    let isSound = true;
    for await (const finding of findRefusals(client, userId)) {
      isSound = false;
      yield finding;
    }
    if (isSound) yield ok('Slack accepts the blocks of our messages and forms.');
  } catch (error) {
    yield warning(`Slack did not check the blocks of our messages (${loggable(error)}).`);
  }
}

async function* findRefusals(client: WebClient, userId: string): AsyncGenerator<Finding> {
  const questionId = crypto.randomUUID();
  for (const [name, outcome] of Object.entries(OUTCOMES)) {
    const exchange = { questionId, userId, question: QUESTION, database: 'shop', outcome, mayRepeat: true };
    // The bot too tries ever plainer forms. The last is bare text, which has no buttons.
    let firstRefusal: string | undefined;
    let refusal: string | undefined;
    for (const { message } of messageForms(exchange)) {
      if (message.blocks.length === 0) break;
      refusal = await refusalOf(client, { blocks: message.blocks });
      firstRefusal ??= refusal;
      if (!refusal) break;
    }
    if (refusal) yield problem(`Slack refuses all blocks for ${name} (${refusal}). Upgrade askrows.`);
    else if (firstRefusal) yield warning(`Slack refuses ${name} (${firstRefusal}), so it is sent in a plainer form.`);
  }
  const forms = {
    'a correction': correctionForm({ questionId, sql: SQL }),
    'a schedule': repeatForm(questionId, QUESTION, 'UTC'),
  };
  for (const [name, view] of Object.entries(forms)) {
    const refusal = await refusalOf(client, { view });
    if (refusal) yield problem(`Slack refuses the form for ${name} (${refusal}). Upgrade askrows.`);
  }
}

async function refusalOf(
  client: WebClient,
  payload: Parameters<WebClient['blocks']['validate']>[0],
): Promise<string | undefined> {
  try {
    await client.blocks.validate(payload);
    return undefined;
  } catch (error) {
    const refusal = error instanceof WebAPIPlatformError && refusalSchema.safeParse(error.data).data;
    if (!refusal) throw error;
    const [first] = refusal.errors;
    return first ? [first.pointer, first.message].filter(Boolean).join(': ') : refusal.error;
  }
}
