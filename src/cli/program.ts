import { readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import { UserError } from '../core/errors.ts';
import { addEvalCommands } from './eval-commands.ts';
import { addExamplesCommands } from './examples-commands.ts';
import { addNotesCommands } from './notes-commands.ts';
import { onDatabase } from './on-database.ts';
import { addReportCommands } from './report-commands.ts';
import { addTrainingCommands } from './training-commands.ts';

const YES_FLAG = ['--yes', 'agree to a query that needs many model calls'] as const;
const JSON_FLAG = ['--json', 'print JSON'] as const;

/** Each command's code is loaded only when it runs, which keeps `--help` quick. */
export function createProgram(): Command {
  const program = new Command('askrows').description('Answers questions from your database, in Slack or here.');
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  program.version(version, '--version', 'print the version');

  program
    .command('demo [question...]')
    .description('answer on the bundled sample database; with no model set, this downloads one (1 to 3.4 GB)')
    .action(async (words) => (await import('./demo.ts')).demo(words.join(' ')));
  program
    .command('start')
    .description('run the Slack bot')
    .addOption(new Option('--role <role>', 'the part to run').choices(['all', 'slack', 'worker']).default('all'))
    .action(async (options) => (await import('./start.ts')).start(options));
  program
    .command('manifest')
    .description("print the Slack app's manifest, with the names that you have set for its commands")
    .action(async () => {
      const [{ appManifest }, { loadSettings }] = await Promise.all([
        import('./bot-settings.ts'),
        import('./settings.ts'),
      ]);
      process.stdout.write(appManifest(loadSettings()));
    });

  onDatabase(
    program,
    'ask [question...]',
    'answer one question, or with none, take questions and follow-ups a line at a time',
  )
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    .action(async (words, options) =>
      (await import('./ask.ts')).ask(words.length > 0 ? words.join(' ') : undefined, options),
    );
  onDatabase(program, 'sql <query>', 'run SQL or BlendSQL through the guard')
    .option(...YES_FLAG)
    .option(...JSON_FLAG)
    // A query may start with a comment, which looks like an option.
    .allowUnknownOption()
    .action(async (query, options) => (await import('./sql.ts')).sql(query, options));
  onDatabase(program, 'prompt <question...>', 'print the messages that the model would get')
    .option(...JSON_FLAG)
    .action(async (words, options) => (await import('./prompt.ts')).prompt(words.join(' '), options));

  program
    .command('bind <channel-id> <name>')
    .description('make a Slack channel ask a registered database')
    .option('--only <patterns...>', "limit the channel to these tables, such as 'marts.fin_*'")
    .addOption(new Option('--all', "lift the channel's limit").conflicts('only'))
    .addOption(new Option('--answers <where>', 'by direct message, or in the channel').choices(['direct', 'channel']))
    .action(async (channelId, name, options) => (await import('./bind.ts')).bind(channelId, name, options));
  onDatabase(program, 'hide <target>', 'hide [schema.]table[.column] from questions and from the model').action(
    async (target, options) => (await import('./administer.ts')).administer('hide', target, options),
  );
  onDatabase(program, 'show <target>', 'make a hidden table or column visible').action(async (target, options) =>
    (await import('./administer.ts')).administer('show', target, options),
  );
  onDatabase(program, 'sharing <level>', 'set what the model may see: schema, samples or rows').action(
    async (level, options) => (await import('./administer.ts')).administer('share', level, options),
  );
  program
    .command('doctor')
    .description('check Slack, the model, Redis, the store and each database')
    .action(async () => (await import('./doctor/doctor.ts')).doctor());
  program
    .command('store')
    .description("askrows' own state")
    .command('move')
    .description('copy the embedded store into PostgreSQL, at ASKROWS_STORE_URL')
    .action(async () => (await import('./store-move.ts')).move());

  addReportCommands(program);
  addExamplesCommands(program);
  addTrainingCommands(program);
  addNotesCommands(program);
  addEvalCommands(program);
  return program;
}

/** Runs before every command, so that `doctor` and the bot take the same route. */
async function prepareNetwork(): Promise<void> {
  const settings = (await import('./settings.ts')).loadSettings();
  const authority = settings.NODE_EXTRA_CA_CERTS;
  if (authority && authority !== process.env.NODE_EXTRA_CA_CERTS?.trim()) {
    (await import('../network/tls-options.ts')).trustAuthority(authority);
  }
  if (settings.HTTPS_PROXY || settings.HTTP_PROXY) (await import('../network/proxy.ts')).useProxy(settings);
}

export async function main(): Promise<void> {
  // The reader of a pipe, such as `head`, may leave early.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
  try {
    await createProgram().hook('preAction', prepareNetwork).parseAsync();
  } catch (error) {
    const isExplained = error instanceof UserError || /^(Model|Query)Error$/.test((error as Error)?.name);
    console.error(isExplained ? (error as Error).message : error);
    process.exitCode = 1;
  }
}
