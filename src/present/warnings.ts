import { commandNames } from '../core/command-names.ts';
import { anyOfWords } from '../core/text.ts';
import type { Warning } from '../store/outcome.ts';
import type { Lack } from '../store/settings/access.ts';

const TABLES_NAMED = 3;

const KNOWN_DOUBTS = {
  rejected: 'An admin has rejected this query for this question. Do not rely on the result.',
  disputed: 'Someone has marked this query as wrong for this question, and no admin has cleared it. Check the result.',
  // The other question is not quoted, as it may come from a private conversation.
  elsewhere: 'This query was marked as wrong for a question that was worded otherwise. Check the result.',
};

/** A warning as plain sentences, for someone who cannot read SQL. It is literal text, never markup. */
export function warningText(warning: Warning): string {
  switch (warning.kind) {
    case 'repaired':
      return "The model's first query had a fault and was rewritten. Such answers are wrong more often, so check this one.";
    case 'mended':
      return "The model's query named a table or column wrongly, and the nearest that exists was used. Check that it is the one you mean.";
    case 'rewritten':
      return 'The tables or notes have changed since this was scheduled, so its query was written afresh. The result may not compare with earlier ones.';
    case 'searched':
      return "The model's own queries failed, so this was read from the passages that best match the question. Check it.";
    case 'second-try':
      return "The model's first query found nothing, so this comes from a second try, which may be looser than your question. Check it.";
    case 'unconfirmed':
      return 'No second query could be made to confirm this answer, so check it.';
    case 'no-table':
      return 'This query reads no table, so the result comes from the model and not from your data.';
    case 'unknown-words':
      return `The database has nothing called ${anyOfWords(warning.words)}, so the model guessed what you mean. Check that it chose the right thing.`;
    case 'found-nothing':
      return 'The query found nothing. That may be the answer, but it is also what a wrong condition gives.';
    case 'disagreed': {
      const figure = warning.figure === undefined ? '' : ` (${warning.figure})`;
      const when = warning.isFromFirstRun ? ' when this was first asked' : '';
      return `A second query for the same question gave another result${figure}${when}. At least one of them is wrong, so check this one.`;
    }
    case 'note-did-not-fit':
      return noteLeftOut('the notes are too long to all be sent to the model');
    case 'note-withheld':
      return noteLeftOut('it names data that cannot be used here');
    case 'samples-unread': {
      const { tables } = warning;
      const others = tables.length > TABLES_NAMED ? ` and ${tables.length - TABLES_NAMED} more` : '';
      return `I could not read sample values from ${tables.slice(0, TABLES_NAMED).join(', ')}${others} in time, so the query was written without them, and may spell a value differently from how it is stored.`;
    }
    case 'rule-broken':
      return 'A standing rule could not be applied everywhere, so this may count rows that it should leave out. An admin can see why in the list of rules.';
    case 'rule-misses-view':
      return `${warning.view} is made from data that a standing rule filters, but the rule does not reach it. This may count rows that should be left out.`;
    case 'no-rows-allowed':
      return `${lackSentence(warning)} A zero or a blank here says nothing about the data.`;
    case 'known-doubt':
      return KNOWN_DOUBTS[warning.verdict];
    case 'day-taken': {
      const { date, timeZone, asker } = warning;
      const taken = `"Today" is ${date} in this answer${timeZone ? `, the date in ${timeZone}` : ''}.`;
      return asker ? `${taken} Where it was asked (${asker.timeZone}), it was ${asker.date}.` : taken;
    }
    case 'invented-match':
      return 'For some values the model picked a match that does not exist. Their rows are left unmatched.';
    case 'nearest-matches':
      return 'There were too many values to match against, so the model chose among those spelled most alike.';
    case 'rows-arriving':
      return 'New rows kept arriving while the model read them. The very newest may be unread, and so missing from the result.';
    case 'overruled-since':
      return 'A person has since changed a judgment that this rests on, so it is out of date. Look in the thread, or ask again.';
    case 'sampled': {
      const { table, rows, total, addsAmounts } = warning;
      // Something that the sample lacks is, with 95% confidence, rarer than 3 in its size.
      const unseen = Math.min(Math.ceil((3 * total) / rows), total - rows);
      const unless = addsAmounts ? ', unless a few amounts are far larger than the rest' : '';
      return `These are estimates, from a random sample of ${rows} of the ${total} rows of ${table}. Reading them all would give a figure within the margin of error 19 times in 20${unless}. A blank means that the sample cannot tell, and it may miss anything that holds for ${unseen} rows or fewer.`;
    }
    case 'own-knowledge':
      return `“${warning.question}” was answered from the model's own knowledge, and not from your data.`;
    case 'from-notes':
      return `The rows for “${warning.question}” were too many to read at once, so it was answered from notes on each part. Notes can miss a detail, or a link between rows, so check this one.`;
    case 'rows-limited': {
      const { question, rows, total } = warning;
      return total === undefined
        ? `“${question}” was answered from only the first ${rows} ${rows === 1 ? 'row' : 'rows'}, so the result may be partial.`
        : `“${question}” was answered from only ${rows} of ${total} rows, so the result is partial.`;
    }
    case 'values-limited':
      return `“${warning.question}” was asked of only ${warning.asked} of ${warning.total} values, so the result is partial.`;
    case 'unusable-answers': {
      const { question, values } = warning;
      const which = values ? ` for ${values.missed} of ${values.total} ${values.total === 1 ? 'value' : 'values'}` : '';
      return `The model gave no usable answer to “${question}”${which}. That counts as unknown (NULL), so the result may be incomplete.`;
    }
    case 'unreadable':
      return `${warning.name} was left out: ${warning.reason}`;
    case 'more-unreadable':
      return `Also left out, ${warning.names.length} in all: ${warning.names.join(', ')}.`;
    case 'check':
    case 'caveat':
    case 'other':
      return warning.text;
  }
}

export function lackSentence({ cause, attribute }: Lack): string {
  if (cause === 'broken-filter')
    return 'You see no rows, because an access filter no longer fits the database. An admin can mend it.';
  const fault = {
    'no-value': `I do not know your ${attribute}`,
    'too-many-values': `you have too many values for ${attribute}`,
    'not-a-number': `your ${attribute} is not a number`,
  }[cause];
  return `You see no rows, because ${fault}, and that decides which rows are yours. An admin can set it with "${commandNames.admin} access set".`;
}

function noteLeftOut(reason: string): string {
  return `A note that may apply to this question was left out, because ${reason}. The answer may not follow it. An admin can see which in the list of notes.`;
}
