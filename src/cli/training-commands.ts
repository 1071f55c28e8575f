import { type Command, InvalidArgumentError } from 'commander';
import { wholeNumber } from './argument-types.ts';
import { onDatabase } from './on-database.ts';

export function addTrainingCommands(program: Command): void {
  const dataset = program.command('dataset').description('training sets');
  withDatasetOptions(onDatabase(dataset, 'export', 'print the examples as chat-format training JSON Lines')).action(
    async (options) => (await import('./dataset.ts')).exportDataset(options),
  );
  withDatasetOptions(
    dataset.command('build <file>').description('print training lines for a file of questions with gold SQL'),
  )
    .requiredOption('--databases <folder>', "the file's databases, each at <folder>/<db_id>/<db_id>.sqlite")
    .option('--sample <count>', 'keep only this many examples, drawn at random', wholeNumber)
    .action(async (file, options) => (await import('./dataset.ts')).buildDataset(file, options));

  program
    .command('finetune [file]')
    .description('train a model on a training set at OPENAI_BASE_URL, or with no file, list the jobs there')
    .option('--model <name>', 'the model to start from')
    .option('--validation <file>', 'held-out lines, for the provider to report its loss on')
    .option('--wait', 'report until the job ends')
    .option('--retry', 'start again if the earlier job failed or was cancelled')
    .action(async (file, options) => (await import('./finetune.ts')).finetune(file, options));
}

function withDatasetOptions(command: Command): Command {
  return command
    .option('--seed <text>', 'decides the padding, the order of tables and what is drawn', '1')
    .option('--tokens <count>', 'the most tokens in a line', wholeNumber, 4000)
    .option('--validation <file>', 'hold some examples out, and write them here as training lines')
    .option('--questions <file>', 'hold the same ones out, and write them here as questions for eval')
    .option('--hold-out <percent>', 'how many to hold out (default: 10)', percentage);
}

function percentage(text: string): number {
  if (!/^[1-9]\d?%?$/.test(text)) throw new InvalidArgumentError('Give a percentage from 1 to 99.');
  return Number.parseInt(text, 10);
}
