import { setTimeout as sleep } from 'node:timers/promises';
import { visibleText } from '../slack/block-rules.js';
import { createDice } from './dice.js';
import { numberIn, questionAbout } from './parcels.js';

// Slack sends an unacked event again at once, after a minute and after five. These are the same three, sooner.
const REDELIVERY_MS = [100, 2000, 6000];

/**
 * The people who ask and vote. A private notice names neither a question nor a vote, so each person asks at most once
 * and votes at most once.
 */
export function createCrowd({ slack, channels, note }, seed) {
  const questions = [];
  const votes = [];
  const answers = new Set();
  const busy = new Set();
  let awaitingAck = 0;

  function track(work) {
    busy.add(work);
    return work.finally(() => busy.delete(work));
  }

  function newcomer(channel) {
    const user = slack.addUser();
    slack.channels.get(channel).members.add(user);
    return user;
  }

  async function deliver(question) {
    const { number, way, user, channel, ts, eventId } = question;
    const text = questionAbout(number);
    const fields = { user, channel, ts, eventId, retry: question.deliveries++ };
    awaitingAck++;
    const { acked } = await {
      command: () => slack.command(`/ask ${text}`, fields),
      mention: () => slack.mention(text, fields),
      'direct message': () => slack.directMessage(text, fields),
    }[way]();
    awaitingAck--;
    note('Delivered a question', { number, way, user, acked });
    question.acked ||= acked;
    return acked;
  }

  async function ask() {
    const number = questions.length + 1;
    const dice = createDice(seed, 'question', number);
    const way = dice.pick(['command', 'mention', 'direct message']);
    const home = dice.pick(channels);
    const user = newcomer(home);
    const channel = way === 'direct message' ? slack.dmOf(user) : home;
    const question = { number, way, user, channel, ts: slack.nextTs(), eventId: slack.nextId('Ev'), deliveries: 0 };
    questions.push(question);
    await deliver(question);
    for (const waitMs of way === 'command' ? [] : REDELIVERY_MS) {
      if (!question.acked) await sleep(waitMs).then(() => deliver(question));
    }
    return question;
  }

  async function vote(message, thumb, user = newcomer(message.channel)) {
    const cast = { number: numberIn(visibleText(message)), ts: message.ts, user, thumb };
    awaitingAck++;
    const { acked } = await slack.vote(message, thumb, { user });
    awaitingAck--;
    note('Clicked a vote', { ...cast, acked });
    votes.push({ ...cast, acked });
  }

  return {
    questions,
    votes,
    newcomer,
    awaitingAck: () => awaitingAck,
    ask: () => track(ask()),
    vote,
    /** Sends the event of a question again, and resolves to whether that was acked. */
    redeliver: deliver,
    /** The newest answer that a newcomer could vote on. */
    lastAnswer: () => [...answers].findLast((message) => channels.includes(message.channel) && hasThumbs(message)),
    /** Resolves when nothing more is on its way to the bot. */
    quiet: () => Promise.all(busy),

    /** Some get several votes at nearly the same time. In a direct message, only the asker can vote. */
    voteOnNewAnswers() {
      for (const message of slack.messages.filter((one) => !answers.has(one) && hasThumbs(one))) {
        answers.add(message);
        const dice = createDice(seed, 'votes', numberIn(visibleText(message)));
        const asker = slack.channels.get(message.channel).user;
        for (let left = dice.pick(asker ? [0, 1] : [0, 0, 1, 3]); left > 0; left--) {
          const thumb = dice.chance(0.75) ? 'up' : 'down';
          track(sleep(dice.between(0, 200)).then(() => hasThumbs(message) && vote(message, thumb, asker)));
        }
      }
    },
  };
}

const hasThumbs = ({ blocks }) => blocks?.some(({ type }) => type === 'context_actions');
