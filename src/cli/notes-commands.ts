import type { Command } from 'commander';
import { onDatabase } from './on-database.ts';

/** The commands that say what a database's words and dates mean. */
export function addNotesCommands(program: Command): void {
  const notes = program.command('notes').description('definitions, and descriptions of tables and columns');
  onDatabase(notes, 'list', 'list them, with their ids').action(async (options) =>
    (await import('./notes.ts')).list(options),
  );
  onDatabase(notes, 'add <text...>', 'add a definition or a description')
    .option('--on <target>', 'the [schema.]table[.column] that the text describes')
    .action(async (words, options) => (await import('./notes.ts')).add(words.join(' '), options));
  onDatabase(notes, 'remove <id>', 'remove one').action(async (id, options) =>
    (await import('./notes.ts')).remove(id, options),
  );
  onDatabase(notes, 'import <file>', "read descriptions, join paths and values from dbt's manifest.json").action(
    async (file, options) => (await import('./notes.ts')).importFile(file, options),
  );
  onDatabase(program, 'time-zone [zone]', 'set the zone in which days begin, such as Europe/Berlin')
    .option('--stored-in <zone>', 'the zone of timestamps that are stored without one (UTC until it is set)')
    .action(async (zone = '', options) => {
      const zones = options.storedIn === undefined ? zone : `${zone} --stored-in ${options.storedIn}`;
      await (await import('./administer.ts')).administer('setTimeZone', zones, options);
    });
}
