import { UserError } from '../../core/errors.ts';
import type { Taught } from '../../database/binding-definitions.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { Proposal } from '../../store/settings/drafts.ts';
import { readNote } from '../notes/notebook.ts';
import { type DefinitionsFile, writeDefinitions } from './definitions-file.ts';
import type { DefinitionEditor } from './editor.ts';
import { ruleEntry, tryOwnMetrics } from './own-file.ts';
import { RuleBook, readRule, withRule } from './rule-book.ts';
import { lossesBetween } from './side-effects.ts';

// A proposal is one definition that is not in force yet.

/** The first rule, metric or note of a file. Throws a `UserError` unless it works with what `view` shows. */
export async function readProposal(
  editor: DefinitionEditor,
  view: DatabaseView,
  file: DefinitionsFile,
): Promise<Proposal> {
  const [[rule], [named], [text = '']] = [file.rules ?? [], Object.entries(file.metrics ?? {}), file.notes ?? []];
  if (rule) {
    return {
      kind: 'rule',
      rule: await readRule(view, { table: rule.table, condition: rule.keep, passesOn: !rule.this_table_only }),
    };
  }
  const proposal: Proposal = named ? { kind: 'metric', name: named[0], metric: named[1] } : { kind: 'note', text };
  await tryProposal(editor, proposal);
  return proposal;
}

/** Throws a `UserError` if a proposal does not work on the database as it is now. */
export async function tryProposal(editor: DefinitionEditor, proposal: Proposal): Promise<void> {
  if (proposal.kind === 'note') readNote(proposal.text);
  else if (proposal.kind === 'rule') await readRule(await editor.view(), proposal.rule);
  else {
    const toTry = { metrics: { [proposal.name]: proposal.metric }, dimensions: {} };
    await tryOwnMetrics(
      editor,
      withProposal(await editor.taught(), proposal),
      toTry,
      (_, message) => new UserError(message),
    );
  }
}

export function withProposal<Parts extends Omit<Taught, 'notes'> & Partial<Taught>>(
  taught: Parts,
  proposal: Proposal,
): Parts {
  if (proposal.kind === 'rule') return { ...taught, rules: withRule(taught.rules, proposal.rule) };
  if (proposal.kind === 'note') return { ...taught, notes: [...(taught.notes ?? []), readNote(proposal.text)] };
  return { ...taught, own: { ...taught.own, metrics: { ...taught.own.metrics, [proposal.name]: proposal.metric } } };
}

/** Puts a proposal in force, and resolves to lines that say what else that changes. */
export async function acceptProposal(editor: DefinitionEditor, proposal: Proposal): Promise<string[]> {
  await tryProposal(editor, proposal);
  if (proposal.kind === 'rule') return new RuleBook(editor).save(proposal.rule);
  const before = await editor.view();
  if (proposal.kind === 'note') await editor.store.notes.add(editor.database.name, readNote(proposal.text));
  else await editor.change((now) => ({ own: withProposal(now, proposal).own }));
  return lossesBetween(before, await editor.view());
}

/** A proposal as it would stand in the team's file. */
export function proposalYaml(proposal: Proposal): string {
  if (proposal.kind === 'rule') return writeDefinitions({ rules: [ruleEntry(proposal.rule)] });
  return writeDefinitions(
    proposal.kind === 'note' ? { notes: [proposal.text] } : { metrics: { [proposal.name]: proposal.metric } },
  );
}
