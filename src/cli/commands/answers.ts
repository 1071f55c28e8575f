import { MAX_COMMENT_CHARS, tryCorrection } from '../../app/review/corrections.ts';
import { UserError } from '../../core/errors.ts';
import type { Answered, Outcome } from '../../store/outcome.ts';
import type { Question } from '../../store/store.ts';
import { printOutcome } from '../print-outcome.ts';
import { type Services, withServices } from '../services.ts';
import { printable } from '../terminal.ts';
import { SHORT_ID_CHARS } from './examples.ts';

const MAX_LISTED = 100;

export function list({ db }: { db: string }): Promise<void> {
  return withServices(async ({ store, databases }) => {
    const answers = await store.questions.answersFrom(databases.find(db).name, MAX_LISTED);
    if (answers.length === 0) console.error('Nobody has had an answer from it in Slack yet.');
    for (const { id, askedAt, channelId, standalone, text, recall, outcome } of answers) {
      if (outcome?.status !== 'answered') continue;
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
  return withServices(async (services) => {
    const { store, databases } = services;
    const { db, sql, comment = '', yes } = options;
    if (comment.length > MAX_COMMENT_CHARS)
      throw new UserError(`--comment takes at most ${MAX_COMMENT_CHARS} characters.`);
    const { only, outcome } = await findAnswer(services, db, id);
    const { sql: wrongSql, usage, understood, used } = outcome;
    const ran =
      sql === undefined
        ? undefined
        : await printOutcome(() => tryCorrection(databases.find(db), { sql, only, wrongSql }));
    if (ran && ran.status !== 'answered') return;
    if (!yes) return console.error('Nothing was changed. To mark the answer and tell its asker, add --yes.');
    const right = ran && { ...ran, usage, understood, used };
    const isRecalled = await store.recalls.recall({ questionId: id, wrongSql, comment, adminId: null, right });
    console.error(
      isRecalled ? 'Recalled. A running bot updates its message and tells its asker.' : 'It has been recalled already.',
    );

    const related = await store.recalls.related(id);
    for (const other of related) {
      console.log(
        printable(`${other.id}  ${other.question} (${other.ranSql ? 'ran that SQL' : 'leaned on that example'})`),
      );
    }
    if (related.length > 0)
      console.error(`These may be wrong too. \`askrows answers mark ${id}\`, with the same --db, marks them.`);
  });
}

export function mark(id: string, { db }: { db: string }): Promise<void> {
  return withServices(async (services) => {
    const { recall } = await findAnswer(services, db, id);
    if (!recall || recall.kind === 'doubted')
      throw new UserError('Recall that answer first, with `askrows answers correct`.');
    console.log(`Marked ${await services.store.recalls.markRelated(id)}.`);
  });
}

async function findAnswer(
  { store, databases }: Services,
  db: string,
  id: string,
): Promise<Question & { outcome: Outcome & Answered }> {
  const question = await store.questions.find(id);
  const outcome = question?.outcome;
  if (question?.database === databases.find(db).name && question.placeholderTs && outcome?.status === 'answered')
    return { ...question, outcome };
  throw new UserError('This database has no such answer. `askrows answers list` shows the ids.');
}
