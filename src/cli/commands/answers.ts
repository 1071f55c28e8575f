import { AS_OPERATOR } from '../../app/access.ts';
import {
  correctAnswer,
  listAnswers,
  MAX_COMMENT_CHARS,
  markRelated,
  type OpenAnswer,
  openAnswer,
  relatedAnswers,
} from '../../app/review/corrections.ts';
import { UserError } from '../../core/errors.ts';
import { printFailure, printOutcome } from '../print-outcome.ts';
import { type Services, withDatabase } from '../services.ts';
import { printable } from '../terminal.ts';
import { SHORT_ID_CHARS } from './examples.ts';

export function list({ db }: { db: string }): Promise<void> {
  return withDatabase(db, async (services, { name }) => {
    const answers = await listAnswers(services, AS_OPERATOR, name);
    if (answers.length === 0) console.error('Nobody has had an answer from it in Slack yet.');
    for (const { id, askedAt, channelId, standalone, text, recall, outcome } of answers) {
      const { sql, used } = outcome;
      const lines = [
        `${id}  ${askedAt.toISOString()}  ${channelId}  ${standalone ?? text}${recall ? ` (${recall.kind})` : ''}`,
        sql.replace(/^/gm, '    '),
        ...(used?.examples ?? []).map((example) => `  used example ${example.slice(0, SHORT_ID_CHARS)}`),
        ...(used?.notes ?? []).map((note) => `  used note ${note.id}: ${note.text}`),
      ];
      console.log(printable(lines.join('\n')));
    }
  });
}

export function correct(
  id: string,
  options: { db: string; sql?: string; comment?: string; yes?: boolean },
): Promise<void> {
  const { db, sql, comment = '', yes: isConfirmed = false } = options;
  if (comment.length > MAX_COMMENT_CHARS)
    throw new UserError(`--comment takes at most ${MAX_COMMENT_CHARS} characters.`);
  return withAnswer(id, db, async (services, answer) => {
    const { kind, right } = await correctAnswer(services, answer, { comment, sql, isConfirmed });
    if (right) await printOutcome(async () => right);
    if (!isConfirmed) return console.error('Nothing was changed. To mark the answer and tell its asker, add --yes.');
    console.error(
      kind === 'recalled'
        ? 'Recalled. A running bot updates its message and tells its asker.'
        : 'It has been recalled already.',
    );

    const { readable } = await relatedAnswers(services, AS_OPERATOR, id);
    for (const { id, question, ranSql } of readable) {
      console.log(printable(`${id}  ${question} (${ranSql ? 'ran that SQL' : 'leaned on that example'})`));
    }
    if (readable.length > 0)
      console.error(`These may be wrong too. \`askrows answers mark ${id}\`, with the same --db, marks them.`);
  }).catch(printFailure);
}

export function mark(id: string, { db }: { db: string }): Promise<void> {
  return withAnswer(id, db, async (services, { question: { recall } }) => {
    if (!recall || recall.kind === 'doubted')
      throw new UserError('Recall that answer first, with `askrows answers correct`.');
    console.log(`Marked ${await markRelated(services, AS_OPERATOR, id)}.`);
  });
}

function withAnswer(id: string, db: string, use: (services: Services, answer: OpenAnswer) => Promise<void>) {
  return withDatabase(db, async (services, { name }) => {
    const answer = await openAnswer(services, AS_OPERATOR, id);
    if (answer?.grant.database === name && answer.question.placeholderTs) return use(services, answer);
    throw new UserError('This database has no such answer. `askrows answers list` shows the ids.');
  });
}
