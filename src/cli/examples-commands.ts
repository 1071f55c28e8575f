import type { Command } from 'commander';
import { onDatabase } from './on-database.ts';

export function addExamplesCommands(program: Command): void {
  const examples = program.command('examples').description('saved questions and their SQL');
  onDatabase(examples, 'list', 'list them').action(async (options) => (await import('./review.ts')).list(options));
  onDatabase(examples, 'import <file>', 'add verified examples from JSON Lines').action(async (file, options) =>
    (await import('./examples.ts')).importFile(file, options),
  );
  onDatabase(examples, 'export', 'print them as JSON Lines').action(async (options) =>
    (await import('./examples.ts')).exportAll(options),
  );
  onDatabase(examples, 'review', 'check them, and list those that wait for an admin').action(async (options) =>
    (await import('./review.ts')).review(options),
  );
  onDatabase(examples, 'verify <id>', 'vouch for one, and retire those that conflict with it').action(
    async (id, options) => (await import('./review.ts')).verify(id, options),
  );
  onDatabase(examples, 'retire <id>', 'stop one from teaching').action(async (id, options) =>
    (await import('./review.ts')).retire(id, options),
  );
  onDatabase(examples, 'edit <id>', 'replace one with a verified one')
    .option('--question <text>', 'the new question')
    .option('--sql <query>', 'the new SQL')
    .option('--yes', 'save it; without this, only its result is shown')
    .action(async (id, options) => (await import('./review.ts')).edit(id, options));

  const answers = program.command('answers').description('answers that were posted in Slack');
  onDatabase(answers, 'list', 'list the latest, with the examples and notes that each used').action(async (options) =>
    (await import('./answers.ts')).list(options),
  );
  onDatabase(answers, 'correct <id>', 'mark one as wrong, and tell its asker')
    .option('--sql <query>', 'the right SQL, whose result the message then shows')
    .option('--comment <text>', 'what was wrong, for the message')
    .option('--yes', 'do it; without this, only the new result is shown')
    .action(async (id, options) => (await import('./answers.ts')).correct(id, options));
  onDatabase(answers, 'mark <id>', "mark the answers that share a corrected one's SQL or example").action(
    async (id, options) => (await import('./answers.ts')).mark(id, options),
  );
}
