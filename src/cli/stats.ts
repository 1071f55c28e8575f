import { type Use, usageReport } from '../app/usage-report.ts';
import { useWords } from '../app/use-words.ts';
import { modelPrices } from './model-settings.ts';
import { printable } from './printable.ts';
import { withServices } from './services.ts';
import { textTable } from './text-table.ts';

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
