import type { ActionsBlock, Button, ContextActionsBlock } from '@slack/types';
import stringWidth from 'string-width';
import type { Choice } from '../../app/decide.ts';
import { clip } from '../../core/text.ts';
import { otherReadings } from '../../store/outcome.ts';
import type { VoteDirection } from '../../store/tables.ts';
import { actions, literal, plain } from './blocks.ts';
import { choicesOf, MAX_CHOICES, MAX_LABEL_WIDTH } from './choices.ts';
import type { Exchange } from './exchange.ts';
import { setUpLabel } from './request-notes.ts';

export const DECIDE_ACTION = /^(?:confirm_(?:go|cancel)|(?:other_)?reading_\d+|database_\d+)$/;
export const STOP_ACTION = 'stop';
export const REPEAT_ACTION = 'repeat';
export const SET_UP_ACTION = 'set_up';
export const SHARE_ACTION = 'share';
export const SUGGESTION_ACTION = 'ask_suggestion';
export const EVIDENCE_ACTION = 'evidence';
export const EVIDENCE_FILE_ACTION = 'evidence_file';

// Slack's limit for the text on a button.
const MAX_LABEL_CHARS = 75;

export const VOTE_ACTION = /^vote(?:_up|_down)?$/;

export function button(actionId: string, label: string, value: string): Button {
  const whole = label.trim() || '(blank)';
  let maxChars = MAX_LABEL_CHARS;
  while (stringWidth(clip(whole, maxChars)) > MAX_LABEL_WIDTH) maxChars--;
  const text = clip(whole, maxChars);
  return { type: 'button', action_id: actionId, text: literal(text), value };
}

/** The buttons that the message has in its present state, besides the thumbs. */
export function questionButtons(exchange: Exchange): ActionsBlock[] {
  const elements = (exchange.isCopy ? [] : buttonsFor(exchange)).slice(0, MAX_CHOICES);
  return elements.length > 0 ? [actions(...elements)] : [];
}

/** Reads the value of a decision's button. It comes from Slack, so none of it is trusted without a check. */
export function readPressed(value: string): (Choice & { questionId: string }) | undefined {
  const [, kind, chosen, questionId] = /^(go|cancel|reading|database|other-reading):(\w+):(.+)$/.exec(value) ?? [];
  return chosen && questionId ? { kind: kind as Choice['kind'], chosen, questionId } : undefined;
}

function buttonsFor(exchange: Exchange): Button[] {
  const { outcome, questionId, mayChoose, mayRepeat, mayUpload, isScheduled, schedule, shareIn } = exchange;
  const value = (kind: Choice['kind'], chosen: string | number) => `${kind}:${chosen}:${questionId}`;
  switch (outcome?.status) {
    case undefined:
      return isScheduled ? [] : [button(STOP_ACTION, 'Stop', questionId)];
    case 'answered': {
      const readings = otherReadings(outcome);
      const others = (mayChoose ? choicesOf(outcome) : []).map(({ label }, at) =>
        button(`other_reading_${at}`, label, value('other-reading', readings[at]?.id ?? '')),
      );
      const setUp = setUpLabel(exchange, outcome);
      const offered = [
        setUp && { ...button(SET_UP_ACTION, setUp, questionId), style: 'primary' as const },
        outcome.evidence && button(EVIDENCE_ACTION, 'Check the evidence', questionId),
        outcome.evidence && mayUpload && button(EVIDENCE_FILE_ACTION, 'Evidence as CSV', questionId),
        mayRepeat && !setUp && !schedule && button(REPEAT_ACTION, 'Repeat this', questionId),
        shareIn && shareButton(questionId, shareIn),
      ];
      return [...others, ...offered.flatMap((one) => one || [])];
    }
    case 'declined':
      return outcome.suggestions?.length ? [button(SUGGESTION_ACTION, 'Ask that instead', questionId)] : [];
    case 'confirm':
      return [
        button('confirm_go', outcome.isSample ? 'Use a sample' : 'Go ahead', value('go', outcome.calls)),
        button('confirm_cancel', 'Cancel', value('cancel', outcome.calls)),
      ];
    case 'clarify':
      return choicesOf(outcome).map(({ label }, at) => button(`reading_${at}`, label, value('reading', at)));
    case 'choose':
      return choicesOf(outcome).map(({ label }, at) =>
        button(`database_${at}`, label, value('database', outcome.choices[at]?.channelId ?? '')),
      );
    default:
      return [];
  }
}

function shareButton(questionId: string, channelId: string): Button {
  const text = `Everyone in <#${channelId}> will see this answer, even those who may not see its rows themselves.`;
  return {
    ...button(SHARE_ACTION, 'Share in the channel', questionId),
    confirm: {
      title: plain('Share this answer?'),
      text: { type: 'mrkdwn', text },
      confirm: plain('Share'),
      deny: plain('Cancel'),
    },
  };
}

export function feedbackButtons(questionId: string): ContextActionsBlock {
  const { up, down } = thumbs(questionId);
  return {
    type: 'context_actions',
    elements: [{ type: 'feedback_buttons', action_id: 'vote', positive_button: up, negative_button: down }],
  };
}

/** The votes of `feedbackButtons`, as ordinary buttons, which every Slack surface accepts. */
export function ordinaryButtons(questionId: string): ActionsBlock {
  const { up, down } = thumbs(questionId);
  return actions({ type: 'button', action_id: 'vote_up', ...up }, { type: 'button', action_id: 'vote_down', ...down });
}

function thumbs(questionId: string) {
  return {
    up: { text: plain('Right: save as an example'), value: `up:${questionId}` },
    down: { text: plain('Wrong'), value: `down:${questionId}` },
  };
}

export function readVote(value: string): { direction: VoteDirection; questionId: string } | undefined {
  const [, thumb, questionId] = /^(up|down):(.+)$/.exec(value) ?? [];
  return questionId ? { direction: thumb === 'up' ? 'up' : 'down', questionId } : undefined;
}
