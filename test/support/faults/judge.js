import { KEPT, QUEUED } from '../../../src/slack/messages/notices.ts';
import { visibleText } from '../slack/block-rules.js';
import { labelOf, labelsIn, numberIn } from './parcels.js';

// What a person would take for a plain failure: our own words, with no trace of a driver or a stack.
const FAILURE = /^No answer\. .+/m;
const JARGON = /\bE[A-Z]{4,}\b|Error\b|\bundefined\b|\[object|^\s+at /m;
const MAX_FAILED_SHARE = 0.01;

// A reply to a click says not to replace the answer. A worker that takes a vote over has no response URL.
const isAboutClick = (reply) => reply.replace_original === false || reply.text.startsWith('Your vote');

// These say that a reply is on its way or has come, and are not endings themselves.
const isNotification = ({ text, blocks }) => !blocks && /^<@\w+>, /.test(text);
const isAside = (message) => message.text === QUEUED || isNotification(message);

/** All that a question's asker can see of it. Each has a `kind`: answer, failure, placeholder or unknown. */
export function endingsOf(slack, { number, user, channel }) {
  const notices = slack.privateReplies.filter(
    (reply) => reply.user === user && !isAboutClick(reply) && reply.text !== KEPT && reply.text !== QUEUED,
  );
  const endings = notices.map(({ text }) => ({ kind: 'failure', text, wording: `In private: ${text}` }));
  for (const message of slack.messagesIn(channel).filter((one) => !isAside(one))) {
    const text = visibleText(message);
    // In a direct message, a notice is an ordinary message.
    const isNotice = !message.blocks && slack.channels.get(channel).user === user;
    if (isNotice) endings.push({ kind: 'failure', text, wording: `In private: ${text}`, message });
    else if (numberIn(text) === number) endings.push({ ...readMessage(text), text, message });
  }
  return endings;
}

function readMessage(text) {
  if (text.includes('Working on it')) return { kind: 'placeholder' };
  if (FAILURE.test(text)) return { kind: 'failure', wording: text.match(FAILURE)[0] };
  return { kind: labelsIn(text).length > 0 ? 'answer' : 'unknown' };
}

/** Judges by what Slack shows. `kept` is the store's word on which placeholders it knows, and which votes it has. */
export function judge(slack, { questions, votes }, kept) {
  const violations = slack.violations.map((refusal) => `Slack refused a call: ${JSON.stringify(refusal)}`);
  const idOf = new Map(kept.placeholders.map(({ ts, id }) => [ts, id]));
  const unclaimed = new Set(slack.messages.filter((message) => !isAside(message)));
  const counts = { sent: questions.length, acked: 0, answered: 0, failed: {}, strayPlaceholders: 0 };
  const voteCounts = { clicked: votes.length, acked: 0, kept: 0 };

  for (const question of questions) {
    const seen = endingsOf(slack, question);
    const endings = seen.filter(({ kind }) => kind !== 'placeholder');
    const faults = [...faultsOfEndings(question, endings)];
    for (const { kind, message, text } of seen) {
      unclaimed.delete(message);
      if (kind === 'answer') faults.push(...faultsOfTally(text, kept.votes, message.ts));
      if (kind !== 'placeholder') continue;
      faults.push(`has a placeholder left behind, ${message.ts}`);
      counts.strayPlaceholders++;
    }
    const threads = seen.flatMap(({ message }) => (message ? (message.thread_ts ?? message.ts) : []));
    const notified = slack
      .messagesIn(question.channel)
      .filter((one) => isNotification(one) && threads.includes(one.thread_ts));
    if (notified.length > 1) faults.push(`notified its asker ${notified.length} times`);
    const id = seen.map(({ message }) => idOf.get(message?.ts)).find(Boolean) ?? 'no id known';
    violations.push(...faults.map((fault) => `Question ${question.number} (${question.way}, ${id}) ${fault}.`));

    if (!question.acked) continue;
    counts.acked++;
    if (endings.some(({ kind }) => kind === 'answer')) counts.answered++;
    else if (endings[0]?.wording) counts.failed[endings[0].wording] = (counts.failed[endings[0].wording] ?? 0) + 1;
  }
  const failures = counts.acked - counts.answered;
  if (failures > 0 && failures >= counts.acked * MAX_FAILED_SHARE) {
    violations.push(
      `${failures} of ${counts.acked} acked questions got no answer: ${Object.keys(counts.failed).join(' | ')}`,
    );
  }
  for (const message of unclaimed) violations.push(`A message fits no question there: ${visibleText(message)}`);

  for (const { number, ts, user, thumb } of votes.filter(({ acked }) => acked)) {
    voteCounts.acked++;
    if (kept.votes.some((vote) => vote.ts === ts && vote.user === user && vote.thumb === thumb)) voteCounts.kept++;
    else violations.push(`Question ${number} lost the vote of ${user}, which was acked.`);
  }
  return { violations, ...counts, votes: voteCounts };
}

/** A question that was not acked may have been saved all the same, so it may have one ending or none. */
function* faultsOfEndings({ number, way, ts, acked, mustBeAnswered }, endings) {
  const summary = endings.map(({ kind, wording }) => wording ?? kind).join(' | ');
  if (endings.length > 1) yield `ended ${endings.length} times: ${summary}`;
  if (acked && endings.length === 0) yield 'was acked, and got neither an answer nor a failure';
  for (const { kind, text, wording, message } of endings) {
    if (kind === 'unknown') yield `shows neither an answer nor a failure: ${text}`;
    if (kind === 'failure' && JARGON.test(wording)) yield `failed in words that are not plain: ${wording}`;
    if (kind === 'failure' && mustBeAnswered) yield `failed after the faults had ended: ${wording}`;
    if (kind !== 'answer') continue;
    if (labelsIn(text).join() !== labelOf(number)) yield `shows ${labelsIn(text)}, not ${labelOf(number)}`;
    if (message.thread_ts !== (way === 'mention' ? ts : undefined)) yield 'was answered in the wrong thread';
  }
}

function* faultsOfTally(text, votes, ts) {
  for (const [thumb, sign] of Object.entries({ up: '👍', down: '👎' })) {
    const shown = Number(text.match(`${sign} (\\d+)`)?.[1] ?? 0);
    const kept = votes.filter((vote) => vote.ts === ts && vote.thumb === thumb).length;
    if (shown !== kept) yield `shows ${shown} ${sign}, but the store has ${kept}`;
  }
}
