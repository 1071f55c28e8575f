import { setTimeout as sleep } from 'node:timers/promises';
import { createDice } from './dice.js';
import { LANES } from './fault-kinds.js';
import { PATIENCE_MS, until } from './until.js';

const QUESTION_GAP_MS = 100;
// Nothing is answered without the socket and the store, so more questions would test no more.
const DEAF_GAP_MS = 500;
// People wait while this many are unfinished or await an ack, so that a slow machine gets no more work than a fast one.
const MAX_BACKLOG = 60;
const MAX_AWAITING_ACK = 12;
// Another lane's fault may take a fault's target away.
const MAX_TRIES = 8;

/**
 * Sends questions and votes amid faults, until `wanted` questions are acked and each kind of fault has had a turn.
 * The first round of faults has no rests. Resolves to how often each kind hit.
 */
export async function storm(site, crowd, { seed, wanted, most }) {
  const hits = Object.fromEntries(LANES.flatMap(({ faults }) => Object.keys(faults)).map((kind) => [kind, 0]));
  let acked = 0;
  let isOver = false;

  async function strike(kind, fault, round) {
    for (let tries = 0; tries < MAX_TRIES && !isOver; tries++) {
      site.note('A fault begins', { kind, round });
      const isHit = await fault({ ...site, crowd, round, dice: createDice(seed, kind, round, tries) });
      site.note('A fault is over', { kind, isHit });
      if (isHit) return hits[kind]++;
      await sleep(DEAF_GAP_MS);
    }
  }

  async function runLane({ faults, restQuestions }, lane) {
    const dice = createDice(seed, 'lane', lane);
    for (let round = 1; !isOver; round++) {
      for (const kind of dice.shuffled(Object.keys(faults))) {
        if (round > 1) {
          const dueAt = acked + dice.between(0.5, 1.5) * restQuestions;
          if (dueAt >= wanted) return;
          await until(() => isOver || acked >= dueAt, Infinity);
        }
        await strike(kind, faults[kind], round);
      }
    }
  }

  let lanesLeft = LANES.length;
  const lanes = LANES.map((...lane) => runLane(...lane).finally(() => lanesLeft--));

  async function sendQuestions() {
    let ackedAt = Date.now();
    const isDone = () => (acked >= wanted && lanesLeft === 0) || crowd.questions.length >= most;
    const canSave = () => site.slack.socket.isOpen() && !site.store.isStopped();
    const hasRoom = async () => {
      if (crowd.awaitingAck() >= MAX_AWAITING_ACK) return false;
      if (site.slack.socket.isOpen()) crowd.voteOnNewAnswers();
      return (await site.backlog()).questions < MAX_BACKLOG;
    };
    while (!isDone() && Date.now() - ackedAt < PATIENCE_MS && (await until(hasRoom))) {
      crowd.ask().then((question) => {
        if (question.acked) [acked, ackedAt] = [acked + 1, Date.now()];
      });
      await sleep(canSave() ? QUESTION_GAP_MS : DEAF_GAP_MS);
    }
  }

  // All must have ended before anything is closed, or a fault could start a server again.
  const ends = await Promise.allSettled([sendQuestions().finally(() => (isOver = true)), ...lanes]);
  const failed = ends.find(({ status }) => status === 'rejected');
  if (failed) throw failed.reason;
  return hits;
}
