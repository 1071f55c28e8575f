import { printable } from './printable.ts';
import { withServices } from './services.ts';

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
