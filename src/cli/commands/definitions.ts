import { AS_OPERATOR } from '../../app/access.ts';
import { changeDatabase } from '../../app/admin/databases.ts';
import { draftDefinitions, listMetrics as metricsOf, openMetrics, openRules } from '../../app/admin/definitions.ts';
import { readInbox, settleDraft } from '../../app/review/inbox.ts';
import { effectLines, troubleWords } from '../../app/review/inbox-words.ts';
import { readText } from '../../core/read-text.ts';
import { oneLine } from '../../core/text.ts';
import type { DatabaseServices } from '../services.ts';
import { printable } from '../terminal.ts';

/** The time for running verified answers with and without the drafts. */
const INBOX_RUN_MS = 60_000;

const metrics = (services: DatabaseServices) => openMetrics(services, AS_OPERATOR, services.database);
const rules = (services: DatabaseServices) => openRules(services, AS_OPERATOR, services.database);

function print(lines: string[]): void {
  console.log(printable(lines.join('\n')));
}

export async function importFile(services: DatabaseServices, file: string): Promise<void> {
  print(await (await metrics(services)).import(readText(file)));
}

export async function restoreFile(services: DatabaseServices, file: string): Promise<void> {
  print(await (await metrics(services)).import(readText(file), 'replace'));
}

export async function exportFile(services: DatabaseServices): Promise<void> {
  process.stdout.write(await (await metrics(services)).export());
}

export async function draftFile(services: DatabaseServices): Promise<void> {
  // The model's code is loaded only for this command.
  const answerer = await (await import('../open-answerer.ts')).openAnswerer(services, console.error);
  try {
    const { yaml, leftOut } = await draftDefinitions(services, AS_OPERATOR, services.database, answerer, console.error);
    process.stdout.write(printable(yaml));
    for (const line of leftOut) console.error(printable(`Left out. ${line}`));
    console.error('Nothing is in force yet. Check every line, and then give the file to askrows definitions import.');
  } finally {
    await answerer.close();
  }
}

export async function listMetrics(services: DatabaseServices, { json }: { json?: true }): Promise<void> {
  const listed = await metricsOf(services, AS_OPERATOR, services.database, null);
  if (json) return console.log(JSON.stringify(listed));
  if (listed.length === 0) console.error('There are no metrics yet. Add some with askrows metrics import.');
  for (const { name, label, meaning, dimensions, fault } of listed) {
    if (fault) print([`${name}: not used. ${fault}`]);
    else print([`${name}${label ? ` (${label})` : ''}: ${meaning}`, `  by ${dimensions.join(', ') || 'nothing'}`]);
  }
}

export async function removeMetric(services: DatabaseServices, name: string): Promise<void> {
  print([await (await metrics(services)).remove(name)]);
}

export async function addRule(
  services: DatabaseServices,
  table: string,
  words: string[],
  options: { thisTableOnly?: true },
) {
  print(await (await rules(services)).add({ table, condition: words.join(' '), passesOn: !options.thisTableOnly }));
}

export async function listRules(services: DatabaseServices): Promise<void> {
  const lines = await (await rules(services)).list();
  if (lines.length > 0) print(lines);
  else console.error('There are no rules yet. Add one with askrows rules add.');
}

export async function removeRule(services: DatabaseServices, id: string): Promise<void> {
  print([await (await rules(services)).remove(id)]);
}

export async function link(services: DatabaseServices, from: string, to: string): Promise<void> {
  print(await (await rules(services)).link(from, to));
}

export async function setCalendar(
  services: DatabaseServices,
  options: { weekStarts?: string; fiscalYearStarts?: string },
) {
  const { weekStarts: day, fiscalYearStarts: month } = options;
  const typed = [day !== undefined && `--week-starts ${day}`, month !== undefined && `--fiscal-year-starts ${month}`];
  print([
    await changeDatabase(services, AS_OPERATOR, services.database, 'setCalendar', typed.filter(Boolean).join(' ')),
  ]);
}

export async function listInbox(services: DatabaseServices): Promise<void> {
  const limits = { drafts: Number.POSITIVE_INFINITY, runMs: INBOX_RUN_MS };
  const { drafts, troubling } = await readInbox(services, AS_OPERATOR, services.database, limits);
  if (drafts.length + troubling.length === 0) console.error('The inbox is empty.');
  const indented = (lines: string[]) => lines.map((line) => `  ${line}`);
  for (const draft of drafts) {
    const { id, kind, words, userId, yaml } = draft;
    const title = `${id}  A draft ${kind}, from ${userId ?? 'the terminal'}: “${oneLine(words)}”`;
    print([title, ...indented([...yaml.trimEnd().split('\n'), ...effectLines(draft)]), '']);
  }
  const questions = troubling.map((one) => `${oneLine(one.question)} (${troubleWords(one)})`);
  if (questions.length > 0) print(['Most often declined or voted down:', ...indented(questions)]);
}

export async function acceptDraft(services: DatabaseServices, id: string): Promise<void> {
  print(await settleDraft(services, AS_OPERATOR, services.database, id, 'accept'));
}

export async function dismissDraft(services: DatabaseServices, id: string): Promise<void> {
  print(await settleDraft(services, AS_OPERATOR, services.database, id, 'dismiss'));
}
