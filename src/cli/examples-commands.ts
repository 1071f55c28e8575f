import type { Command } from 'commander';
import { onDatabase } from './on-database.ts';

export function addExamplesCommands(program: Command): void {
  const examples = program.command('examples').description('confirmed questions and their SQL');
  onDatabase(examples, 'list', 'list them').action(async (options) => (await import('./examples.ts')).list(options));
  onDatabase(examples, 'import <file>', 'add verified examples from JSON Lines').action(async (file, options) =>
    (await import('./examples.ts')).importFile(file, options),
  );
  onDatabase(examples, 'export', 'print them as JSON Lines').action(async (options) =>
    (await import('./examples.ts')).exportAll(options),
  );
}
