import type { KnownBlock, SectionBlock } from '@slack/types';
import type { OpenBinding } from '../directory.ts';
import type { SlackParts } from '../slack-parts.ts';

export interface Viewer {
  userId: string;
  isAdmin: boolean;
  /** The bindings under which they get data today. */
  open: OpenBinding[];
}

/** A part of the Home tab. It gives no blocks if it has nothing for this person. */
export type Section = (parts: SlackParts, viewer: Viewer) => Promise<KnownBlock[]>;

export function noticeBlock(markup: string): SectionBlock {
  return { type: 'section', text: { type: 'mrkdwn', text: markup, verbatim: true } };
}
