import { shareAnswer } from '../../app/share.ts';
import { postCopy } from '../delivery/question-message.ts';
import { cannotPost } from '../messages/notices.ts';
import { lastingRefusal } from '../slack-errors.ts';
import { clickedQuestion, messageClick } from './click.ts';

/** The button under an answer that came to its asker alone. */
export const shareClick = messageClick(async (parts, click) => {
  const question = await clickedQuestion(parts, click, click.value);
  if (!question) return { kind: 'unknown-question' };
  try {
    const shared = await shareAnswer(parts, click.member, question, (to) => postCopy(parts, question, to));
    return 'refusal' in shared ? shared.refusal : `Shared in <#${shared.channelId}>.`;
  } catch (error) {
    const code = lastingRefusal(error);
    if (!code) throw error;
    return cannotPost(code, parts.workspace.botUserId);
  }
});
