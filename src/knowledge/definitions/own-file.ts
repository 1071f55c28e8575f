import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../../core/errors.ts';
import { readCalendar } from '../../database/admin.ts';
import type { Taught } from '../../database/binding-definitions.ts';
import type { OwnMetrics } from '../../metrics/read/own-format.ts';
import { idPart } from '../../sql/schema.ts';
import { type Rule, ruleId, ruleName } from '../../store/settings/definitions.ts';
import { contentOf, type NoteContent } from '../../store/settings/notes.ts';
import { noteWording, readNote } from '../notes/notebook.ts';
import type { DefinitionsFile, FaultAt } from './definitions-file.ts';
import type { DefinitionEditor } from './editor.ts';
import { partsOf, RuleBook, readLink, readRule, withRule } from './rule-book.ts';
import { lossesBetween } from './side-effects.ts';
import { faultOfMetric, faultOfTime, faultyDimensions } from './try-metrics.ts';

/** All that admins have defined for a database. dbt's metrics and notes are not among it, as dbt has them. */
export async function exportOwnFile(editor: DefinitionEditor): Promise<DefinitionsFile> {
  const { own, rules } = await editor.taught();
  const notes = await adminNotes(editor);
  const { weekStart = 'Monday', fiscalYearStart = 'January' } = await editor.store.options.get(editor.database.name);
  const place = (table: string, column: string | null) => (column === null ? table : `${table}.${idPart(column)}`);
  const links = Map.groupBy(
    notes.filter((note) => note.kind === 'join'),
    (note) => place(note.table, note.column),
  );
  const targetsOf = (all: { targetTable: string; targetColumn: string }[]) =>
    all.map((note) => place(note.targetTable, note.targetColumn));
  return {
    ...own,
    rules: rules.map(ruleEntry),
    links: Object.fromEntries(
      Array.from(links, ([from, all]) => [from, all.length > 1 ? targetsOf(all) : targetsOf(all).join()]),
    ),
    notes: notes.flatMap((note) => (note.kind === 'definition' ? note.text : [])),
    descriptions: Object.fromEntries(
      notes.flatMap((note) => (note.kind === 'description' ? [[place(note.table, note.column), note.text]] : [])),
    ),
    calendar: { week_starts: weekStart, fiscal_year_starts: fiscalYearStart },
  };
}

/** With `replace`, each section that a file has takes the place of all that the database had of that kind. */
export type ImportMode = 'add' | 'replace';

/** Resolves to lines that say what changed, and changes nothing if any part of the file is at fault. */
export async function importOwnFile(
  editor: DefinitionEditor,
  file: DefinitionsFile,
  faultAt: FaultAt,
  mode: ImportMode,
): Promise<string[]> {
  const [before, viewBefore, notesBefore] = [await editor.taught(), await editor.view(), await adminNotes(editor)];
  const { own, rules, notes, calendar } = await planImport(editor, file, faultAt, mode);

  const effects: string[] = [];
  const book = new RuleBook(editor);
  await editor.change({ own, rules, notes });
  if (Object.keys(calendar).length > 0) await editor.store.options.set(editor.database.name, calendar);
  for (const rule of rules.filter((one) => !before.rules.some((other) => isDeepStrictEqual(one, other)))) {
    effects.push(
      `New rule ${ruleId(rule)}, ${ruleName(rule)}`,
      ...(await book.effectOf(rule)).map((line) => `  ${line}`),
    );
  }
  const removed = [
    ...Object.keys(before.own.metrics).flatMap((name) => (Object.hasOwn(own.metrics, name) ? [] : `metric ${name}`)),
    ...dimensionNames(before.own).flatMap((name) => (dimensionNames(own).includes(name) ? [] : `dimension ${name}`)),
    ...before.rules.flatMap((rule) =>
      rules.some((one) => ruleId(one) === ruleId(rule)) ? [] : `rule ${ruleName(rule)}`,
    ),
    ...notesBefore.flatMap((note) =>
      notes.some((one) => isDeepStrictEqual(one, note)) ? [] : `note ${noteWording(note)}`,
    ),
  ];
  return [
    `The database now has metrics of its own: ${Object.keys(own.metrics).length}, rules: ${rules.length}, notes and links: ${(await adminNotes(editor)).length}.`,
    ...effects,
    ...removed.map((what) => `Removed ${what}`),
    ...lossesBetween(viewBefore, await editor.view()),
  ];
}

/** What the database would have after an import. Throws the error of `faultAt` for the first part that is at fault. */
export async function planImport(editor: DefinitionEditor, file: DefinitionsFile, faultAt: FaultAt, mode: ImportMode) {
  async function at<Read>(path: PropertyKey[], read: () => Read | Promise<Read>): Promise<Read> {
    try {
      return await read();
    } catch (error) {
      throw error instanceof UserError ? faultAt(path, error.message) : error;
    }
  }

  const before = await editor.taught();
  const [full, view] = [await editor.database.admin.fullSchema(), await editor.view()];
  const isAdding = mode === 'add';
  const replaced = { join: file.links, definition: file.notes, description: file.descriptions, values: undefined };
  const notes = (await adminNotes(editor)).filter(({ kind }) => isAdding || !replaced[kind]);
  for (const [from, targets] of Object.entries(file.links ?? {})) {
    for (const to of [targets].flat()) notes.push(await at(['links', from], () => readLink(full, from, to)));
  }
  for (const [index, text] of (file.notes ?? []).entries())
    notes.push(await at(['notes', index], () => readNote(text)));
  for (const [target, text] of Object.entries(file.descriptions ?? {})) {
    notes.push(await at(['descriptions', target], () => readNote(text, { target, schema: full })));
  }

  let rules: Rule[] = file.rules && !isAdding ? [] : before.rules;
  for (const [index, { table, keep: condition, this_table_only: isOwnOnly }] of (file.rules ?? []).entries()) {
    // A rule that is already in force may name what has been hidden since, and so cannot be tried again.
    const known = before.rules.find((one) => one.table === table && one.condition === condition);
    const rule = known ?? (await at(['rules', index], () => readRule(view, { table, condition, passesOn: true })));
    rules = partsOf({ ...rule, passesOn: !isOwnOnly }, full.dialect).reduce(withRule, rules);
  }

  const { week_starts: week, fiscal_year_starts: month } = file.calendar ?? {};
  const typed = [week && `--week-starts ${week}`, month && `--fiscal-year-starts ${month}`].filter(Boolean).join(' ');
  const calendar = await at(['calendar'], () => readCalendar(typed));

  const kept = {
    metrics: isAdding || !file.metrics ? before.own.metrics : {},
    dimensions: isAdding || !file.dimensions ? before.own.dimensions : {},
  };
  const dimensions = Object.entries(file.dimensions ?? {}).map(
    ([table, all]) => [table, { ...kept.dimensions[table], ...all }] as const,
  );
  const own = {
    metrics: { ...kept.metrics, ...file.metrics },
    dimensions: { ...kept.dimensions, ...Object.fromEntries(dimensions) },
  };
  const fromDbt = (await editor.store.notes.list(editor.database.name)).filter(({ source }) => source === 'dbt');
  const toTry = { metrics: file.metrics ?? {}, dimensions: file.dimensions ?? {} };
  await tryOwnMetrics(editor, { ...before, own, notes: [...notes, ...fromDbt] }, toTry, faultAt);
  return { own, rules, notes, calendar };
}

/** Throws for the first of `toTry` that would not work if `taught` were saved. */
export async function tryOwnMetrics(
  editor: DefinitionEditor,
  taught: Taught,
  toTry: OwnMetrics,
  faultAt: FaultAt,
): Promise<void> {
  const [view, unhidden] = [await editor.view(taught), await editor.unhidden(taught)];
  const first = unhidden.faults.find(({ path: [section, name = ''] }) =>
    Object.hasOwn(section === 'metrics' ? toTry.metrics : toTry.dimensions, name),
  );
  if (first) throw faultAt(first.path, first.message);
  const written = Object.entries(toTry.dimensions).flatMap(([table, all]) =>
    Object.keys(all).map((name) => ({ table, name })),
  );
  for (const model of written.length > 0 ? view.metrics.layer.definitions.models : []) {
    for (const [dimension, fault] of await faultyDimensions(view, model)) {
      const own = written.find(({ name }) => name === dimension.name);
      if (own) throw faultAt(['dimensions', own.table, own.name], fault);
    }
  }
  for (const name of Object.keys(toTry.metrics)) {
    const fault = (await faultOfMetric(view, unhidden.metrics, name)) ?? (await faultOfTime(view, name));
    if (fault) throw faultAt(['metrics', name], fault);
  }
}

export function ruleEntry({ table, condition, passesOn }: Rule) {
  return { table, keep: condition, ...(!passesOn && { this_table_only: true }) };
}

function dimensionNames({ dimensions }: OwnMetrics): string[] {
  return Object.entries(dimensions).flatMap(([table, all]) => Object.keys(all).map((name) => `${table}.${name}`));
}

async function adminNotes({ store, database }: DefinitionEditor): Promise<NoteContent[]> {
  return (await store.notes.list(database.name)).filter(({ source }) => source === 'admin').map(contentOf);
}
