import { BUDGET_USAGE } from './budget-action.ts';
import { NOTE_USAGE } from './note-action.ts';
import { REVIEW_USAGE } from './review/review-action.ts';

export const ADMIN_USAGE = [
  '`/ask-admin bind NAME` makes this channel ask that database.',
  '`/ask-admin bind NAME --only PATTERN…` limits it to some tables, such as `marts.fin_*`.',
  '`/ask-admin bind NAME --all` lifts that limit.',
  '`/ask-admin unbind` stops answers here.',
  '`/ask-admin status` shows the binding, who gets data, and what is hidden.',
  '`/ask-admin hide TABLE.COLUMN` hides a column, or a whole table, in every channel that asks this database.',
  '`/ask-admin show TABLE.COLUMN` undoes that.',
  '`/ask-admin sharing schema`, `samples` or `rows` sets how much of this database the model may see.',
  '`/ask-admin time-zone ZONE` sets the zone in which days begin, such as `Europe/Berlin`. Add `--stored-in ZONE` if timestamps without a zone are not in UTC.',
  NOTE_USAGE,
  '`/ask-admin allow guests` or `allow external` gives data here to guests, or to other organisations.',
  '`/ask-admin deny guests` or `deny external` undoes that.',
  '`/ask-admin answers direct` sends answers to the asker by direct message, and `answers channel` posts them here.',
  BUDGET_USAGE,
  REVIEW_USAGE,
].join('\n');
