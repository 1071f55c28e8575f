import { AS_OPERATOR } from '../../app/access.ts';
import { changeDatabase } from '../../app/admin/databases.ts';
import { listMetrics as metricsOf, openMetrics, openRules } from '../../app/admin/definitions.ts';
import { readText } from '../../core/read-text.ts';
import type { DatabaseServices } from '../services.ts';
import { printable } from '../terminal.ts';

const metrics = (services: DatabaseServices) => openMetrics(services, AS_OPERATOR, services.database);
const rules = (services: DatabaseServices) => openRules(services, AS_OPERATOR, services.database);

function print(lines: string[]): void {
  console.log(printable(lines.join('\n')));
}

export async function importFile(services: DatabaseServices, file: string): Promise<void> {
  print(await (await metrics(services)).import(readText(file)));
}

export async function exportFile(services: DatabaseServices): Promise<void> {
  const text = await (await metrics(services)).export();
  if (text) process.stdout.write(text);
  else console.error('The database has no definitions of its own yet. To draft some, run askrows definitions draft.');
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
