import type { KnownBlock } from '@slack/types';
import { openBindings } from '../admission.ts';
import { smallPrint } from '../messages/blocks.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { answersSection } from './answers-section.ts';
import { bindingsSection } from './bindings-section.ts';
import { databasesSection } from './databases-section.ts';
import { reviewSection } from './review-section.ts';
import { schedulesSection } from './schedules-section.ts';
import { noticeBlock, type Section } from './section.ts';
import { usageSection } from './usage-section.ts';

// A view takes 100 blocks. These have at most 20, 20, 2, 46, 3 and 2, a divider between each two, and two notices.
const SECTIONS: Section[] = [
  reviewSection,
  databasesSection,
  answersSection,
  schedulesSection,
  bindingsSection,
  usageSection,
];

/** Builds a person's Home tab from what they may see today. `notice` is Slack markup, for the top of it. */
export async function publishHome(parts: SlackParts, userId: string, notice?: string): Promise<void> {
  const { directory, workspace, logger } = parts;
  const [open, isAdmin] = await Promise.all([
    openBindings(parts, userId),
    directory.isAdmin(userId).catch(() => false),
  ]);
  const viewer = { userId, isAdmin, open: 'notice' in open ? [] : open };
  // It would say that nothing is open, which is not known.
  const shown = SECTIONS.filter((section) => !('notice' in open && section === databasesSection));
  const sections = await Promise.all(
    shown.map((section) =>
      section(parts, viewer).catch((error): KnownBlock[] => {
        logger.error({ section: section.name, error: loggable(error) }, 'Could not build a part of the Home tab');
        return [smallPrint('A part of this page could not be shown. Open it again in a minute.')];
      }),
    ),
  );
  const notices = [...new Set([notice, 'notice' in open && open.notice])].filter((text) => typeof text === 'string');
  const divided = sections.flatMap((blocks): KnownBlock[] =>
    blocks.length > 0 ? [{ type: 'divider' }, ...blocks] : [],
  );
  const blocks = [...notices.map(noticeBlock), ...divided.slice(1)];
  await workspace.views.views.publish({ user_id: userId, view: { type: 'home', blocks } });
}
