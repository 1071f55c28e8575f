import type { Command } from 'commander';
import { wholeNumber } from './argument-types.ts';

export function addReportCommands(program: Command): void {
  program
    .command('stats')
    .description('show use, votes, tokens and spend by channel, and the most common failures')
    .option('--days <count>', 'how many days, ending today', wholeNumber, 30)
    .option('--json', 'print JSON')
    .action(async (options) => (await import('./stats.ts')).stats(options));
  program
    .command('audit')
    .description('show who asked what, which SQL ran and who changed a setting')
    .option('--days <count>', 'how far back', wholeNumber, 7)
    .option('--who <id>', 'only this Slack member id, or terminal:LOGIN')
    .option('--db <database>', 'only this database')
    .option('--json', 'print JSON Lines')
    .action(async (options) => (await import('./audit.ts')).audit(options));
}
