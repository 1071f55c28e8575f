import { type Command, Option } from 'commander';
import { calendarDate, wholeNumber } from './argument-types.ts';

export function addEvalCommands(program: Command): void {
  const runOnly = [
    'db',
    'databases',
    'evidence',
    'sample',
    'seed',
    'today',
    'keepDistinct',
    'out',
    'cache',
    'candidate',
  ];
  program
    .command('eval [file]')
    .description("measure accuracy on a file of questions with gold SQL, or on a database's examples")
    .option('--databases <folder>', "the file's databases, each at <folder>/<db_id>/<db_id>.sqlite")
    .addOption(
      new Option(
        '--db <database>',
        "ask the file's questions on this database, or with no file, its examples",
      ).conflicts(['databases', 'evidence']),
    )
    .option('--evidence', 'give each question\'s "evidence" to the model as a note')
    .option('--sample <count>', 'ask only this many questions, drawn at random', wholeNumber)
    .option('--seed <text>', 'decides the sample', '1')
    .option('--today <date>', 'the date in prompts, as YYYY-MM-DD', calendarDate)
    .option('--keep-distinct', 'with --databases, compare results without first removing DISTINCT from both queries')
    .option('--out <file>', 'write each result as it comes, and resume from this file')
    .option('--no-cache', 'neither use nor save model replies')
    .addOption(
      new Option('--candidate <model>', 'ask this model too, and say whether to switch to it').conflicts('out'),
    )
    .addOption(new Option('--compare <files...>', 'list what changed between two --out files').conflicts(runOnly))
    .option('--json', 'print JSON')
    .action(async (file, options) => (await import('./eval.ts')).evalCommand(file, options));
}
