import { commandNames } from '../../core/command-names.ts';
import { type Column, type Schema, type Table, tableId, type Unreadable } from '../../sql/schema.ts';
import { foldName, type RuleSet } from './rule-set.ts';
import { matchesPattern } from './table-patterns.ts';

const SENTENCES = new Intl.Segmenter('en', { granularity: 'sentence' });
const noReason = () =>
  `It cannot be read. An admin can see why with \`${commandNames.admin} status\` or \`askrows doctor\`.`;

/** An answer that lacks a withheld table says so, since its totals may be too low. */
export const withheldTable = (): Unreadable => ({
  name: 'A table',
  reason: `It was outside this channel's limit until it was renamed. An admin can see it with \`${commandNames.admin} status\`.`,
});

/** Takes out of a comment the sentences that name something hidden. The others may give a unit that an answer needs. */
export function commentFilter(
  full: Schema,
  rules: RuleSet,
  hidden: ReadonlySet<Table | Column>,
  hiddenNameIn: (text: string) => string | undefined,
): (comment: string | undefined) => string | undefined {
  // Nobody reviews comments for what they tell, so the exact name of a table that an admin hid counts in any context.
  const hiddenByAdmin = full.tables.filter((table) => rules.ruleFor(tableId(table, full), null) === 'hide');
  const names = new Set(hiddenByAdmin.map(({ name }) => foldName(name)));
  for (const table of names.size > 0 ? full.tables.filter((one) => !hidden.has(one)) : []) {
    for (const { name } of [table, ...table.columns]) names.delete(foldName(name));
  }
  const tells = (text: string) =>
    text.split(/[^\p{L}\p{M}\p{N}_]+/u).some((word) => names.has(foldName(word))) || hiddenNameIn(text) !== undefined;

  return (comment) => {
    if (!comment || hidden.size === 0 || !tells(comment)) return comment;
    const sentences = Array.from(SENTENCES.segment(comment), ({ segment }) => segment);
    const rest = sentences.filter((sentence) => !tells(sentence)).join('');
    // A table's name in one sentence and its column's in another name that column together.
    return tells(rest) ? undefined : rest.trim() || undefined;
  };
}

/**
 * The unreadable files that an asker is told of: those whose tables the asker would have seen. A name or a reason that
 * tells of something hidden is replaced, so that the answer still says that data is missing.
 */
export function unreadableInReach(full: Schema, rules: RuleSet, only: string[] | null): Unreadable[] | undefined {
  /** A workbook's sheets become tables whose names start with its own, so a pattern may be waiting for one of them. */
  function mayMatch(pattern: string, name: string): boolean {
    if (matchesPattern(pattern, { schema: full.defaultSchema, name }, full)) return true;
    const isForSheet = pattern.toLowerCase().split('.').at(-1)?.startsWith(`${name}_`) ?? false;
    return isForSheet && !full.tables.some((table) => matchesPattern(pattern, table, full));
  }

  return full.unreadable?.flatMap((file) => {
    const { name, reason, table } = file;
    const id = table === undefined ? undefined : tableId({ schema: full.defaultSchema, name: table }, full);
    if (id !== undefined && rules.hides(id, null)) return [];
    if (only && table !== undefined && !only.some((pattern) => mayMatch(pattern, table))) return [];
    if ((only && table === undefined) || rules.mayBeNamedIn(name)) return { name: 'A file', reason: noReason() };
    const tells = (id !== undefined && rules.hasHidingRule(id)) || rules.mayBeNamedIn(reason);
    return tells ? { name, reason: noReason() } : file;
  });
}

/** The broken views that an asker would have seen. A fault that may name something hidden is left to an admin. */
export function brokenViewsInReach(
  full: Schema,
  rules: RuleSet,
  only: string[] | null,
  hiddenNameIn: (text: string) => string | undefined,
): Schema['brokenViews'] {
  return full.brokenViews?.flatMap((view) => {
    const id = tableId(view, full);
    if (rules.hides(id, null) || (only && !only.some((pattern) => matchesPattern(pattern, view, full)))) return [];
    const tells = only || rules.hasHidingRule(id) || rules.mayBeNamedIn(view.fault) || hiddenNameIn(view.fault);
    return tells ? { ...view, fault: '`askrows doctor` says why' } : view;
  });
}
