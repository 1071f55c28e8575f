import { type Use, usageReport, useWords } from '../../app/admin/usage.ts';
import { modelPrices } from '../model-settings.ts';
import { withServices } from '../services.ts';
import { printable, textTable } from '../terminal.ts';

const HEADER = ['Channel', 'Questions', 'Answered', 'Thumbs-up', 'Tokens', 'Spend'];

export function stats({ days, json }: { days: number; json?: boolean }): Promise<void> {
  return withServices(async ({ store, settings }) => {
    const report = await usageReport(store, modelPrices(settings), days);
    if (json) return console.log(JSON.stringify(report));
    const { since, total, channels, failures, unpricedModels } = report;
    if (channels.length === 0) return console.log(`Nobody has asked in Slack since ${since} (UTC).`);

    const row = (name: string, use: Use) => [name, ...Object.values(useWords(use))];
    const rows = [...channels.map((use) => row(use.channelId ?? 'Other direct messages', use)), row('In all', total)];
    console.log(`In Slack since ${since} (UTC)\n`);
    console.log(
      textTable(
        HEADER,
        rows,
        HEADER.map((_, at) => at > 0),
      ),
    );
    const counted = failures.map(({ words, count }) => [words, String(count)]);
    if (failures.length > 0) console.log(`\n${textTable(['Failure', 'Questions'], counted, [false, true])}`);
    if (unpricedModels.length > 0) {
      console.error(printable(`\nFor spend, give ASKROWS_MODEL_PRICES a price for: ${unpricedModels.join(', ')}.`));
    }
  });
}

interface AuditOptions {
  days: number;
  who?: string;
  db?: string;
  json?: boolean;
}

const DAY_MS = 86_400_000;

export function audit({ days, who, db, json }: AuditOptions): Promise<void> {
  return withServices(async ({ settings, store, databases }) => {
    // Questions outlive their entries in the trail, and a worker may not have erased the other entries yet.
    const keptDays = Math.min(days, settings.ASKROWS_AUDIT_DAYS);
    const since = new Date(Math.max(Date.now() - keptDays * DAY_MS, 0));
    const database = db === undefined ? undefined : databases.find(db).name;
    let count = 0;
    for await (const entry of store.audit.read({ since, who, database })) {
      count += 1;
      const fields = [entry.at.toISOString(), entry.who, entry.channelId, entry.database, entry.action];
      // On one line, so that a question cannot forge an entry.
      const detail = entry.detail.replace(/\s+/g, ' ');
      console.log(
        json ? JSON.stringify(entry) : printable([...fields.map((field) => field ?? '-'), detail].join('  ')),
      );
    }
    if (count === 0) console.error(`There is no such entry since ${since.toISOString()}.`);
  });
}
