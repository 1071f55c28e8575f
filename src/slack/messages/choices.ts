import stringWidth from 'string-width';
import { clip, oneLine } from '../../core/text.ts';
import { otherReadings, type Reply } from '../../store/outcome.ts';

// Slack's limit for the buttons in a block.
export const MAX_CHOICES = 25;
// More than these would bury the answer. Any others are offered again under the reading that is chosen.
const MAX_OTHER_READINGS = 5;
// Slack shows only about this many narrow characters of a label. A Chinese character is as wide as two.
export const MAX_LABEL_WIDTH = 30;
const WORDS = new Intl.Segmenter(undefined, { granularity: 'word' });

/** Each choice gets an equal share of the room, so that none is left out. */
export function listChoices(outcome: Reply, room: number): string {
  const choices = choicesOf(outcome);
  return choices.map(({ full }) => `• ${clip(full, Math.floor(room / choices.length))}`).join('\n');
}

/**
 * What the asker can choose from: each choice in full, for the message, and as its button's label. If a button would
 * cut one short, all are numbered, and the labels leave out the words that all start with.
 */
export function choicesOf(outcome: Reply): { full: string; label: string }[] {
  const choices = offeredBy(outcome);
  if (choices.every((choice) => stringWidth(choice) <= MAX_LABEL_WIDTH)) {
    return choices.map((choice) => ({ full: choice, label: choice }));
  }
  const start = sharedStart(choices);
  return choices.map((choice, index) => ({
    full: `${index + 1}. ${choice}`,
    label: `${index + 1}. ${start > 0 ? '…' : ''}${choice.slice(start)}`,
  }));
}

function offeredBy(outcome: Reply): string[] {
  switch (outcome.status) {
    case 'clarify':
      return outcome.readings.slice(0, MAX_CHOICES);
    case 'choose':
      return outcome.choices.slice(0, MAX_CHOICES).map(({ label }) => label);
    case 'answered':
      return otherReadings(outcome)
        .slice(0, MAX_OTHER_READINGS)
        .map(({ label }) => oneLine(label));
    default:
      return [];
  }
}

/** The index of the last word that all texts reach with the same words before it. */
function sharedStart([first = '', ...others]: string[]): number {
  const isShared = (index: number) =>
    others.every((other) => other.length > index && other.startsWith(first.slice(0, index)));
  const starts = [...WORDS.segment(first)].filter(({ isWordLike }) => isWordLike).map(({ index }) => index);
  return others.length > 0 ? (starts.findLast(isShared) ?? 0) : 0;
}
