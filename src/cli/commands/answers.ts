import { AS_OPERATOR } from '../../app/access.ts';
import {
  correctAnswer,
  listAnswers,
  MAX_COMMENT_CHARS,
  markRelated,
  openAnswer,
  relatedAnswers,
} from '../../app/review/corrections.ts';
import { UserError } from '../../core/errors.ts';
import { printOutcome } from '../print-outcome.ts';
import type { DatabaseServices } from '../services.ts';
import { printable, SHORT_ID_CHARS } from '../terminal.ts';

type CorrectOptions = { sql?: string; comment?: string; yes?: boolean };

export async function list(services: DatabaseServices): Promise<void> {
  const answers = await listAnswers(services, AS_OPERATOR, services.database.name);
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
}

export async function correct(services: DatabaseServices, id: string, options: CorrectOptions): Promise<void> {
  const { sql, comment = '', yes: isConfirmed = false } = options;
  if (comment.length > MAX_COMMENT_CHARS)
    throw new UserError(`--comment takes at most ${MAX_COMMENT_CHARS} characters.`);
  const { kind, right } = await correctAnswer(services, await findAnswer(services, id), { comment, sql, isConfirmed });
  if (right) await printOutcome(Promise.resolve(right));
  if (!isConfirmed) return console.error('Nothing was changed. To mark the answer and tell its asker, add --yes.');
  if (kind === 'recalled') console.error('Recalled. A running bot updates its message and tells its asker.');
  else console.error('It has been recalled already.');

  const { readable } = await relatedAnswers(services, AS_OPERATOR, id);
  for (const { id, question, ranSql } of readable) {
    console.log(printable(`${id}  ${question} (${ranSql ? 'ran that SQL' : 'leaned on that example'})`));
  }
  if (readable.length > 0)
    console.error(`These may be wrong too. \`askrows answers mark ${id}\`, with the same --db, marks them.`);
}

export async function mark(services: DatabaseServices, id: string): Promise<void> {
  const { recall } = (await findAnswer(services, id)).question;
  if (!recall || recall.kind === 'doubted')
    throw new UserError('Recall that answer first, with `askrows answers correct`.');
  console.log(`Marked ${await markRelated(services, AS_OPERATOR, id)}.`);
}

async function findAnswer(services: DatabaseServices, id: string) {
  const answer = await openAnswer(services, AS_OPERATOR, id);
  if (answer?.grant.database === services.database.name && answer.question.placeholderTs) return answer;
  throw new UserError('This database has no such answer. `askrows answers list` shows the ids.');
}
