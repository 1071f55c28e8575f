import type { Command } from 'commander';
import { wholeNumber } from './argument-types.ts';
import { onDatabase } from './on-database.ts';

export function addTrainingCommands(program: Command): void {
  const dataset = program.command('dataset').description('training sets');
  onDatabase(dataset, 'export', 'print the examples as chat-format training JSON Lines')
    .option('--seed <text>', 'decides the padding and the order of tables', '1')
    .option('--tokens <count>', 'the most tokens in a line', wholeNumber, 4000)
    .action(async (options) => (await import('./dataset.ts')).exportDataset(options));
}
