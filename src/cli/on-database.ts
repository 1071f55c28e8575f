import type { Command } from 'commander';

/** Adds a command that works on the database named by `--db`. */
export function onDatabase(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .requiredOption('--db <database>', "a registered database's name, a path or a URL");
}
