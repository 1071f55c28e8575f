import { commandNames } from '../../core/command-names.ts';
import { requireDatabase } from '../bot-settings.ts';
import { blenderSettings } from '../model-settings.ts';
import { printable } from '../printable.ts';
import { type Services, withServices } from '../services.ts';
import { loadSettings } from '../settings.ts';
import { checkDatabase } from './check-database.ts';
import { checkModel } from './check-model.ts';
import { checkRedis } from './check-redis.ts';
import { checkSlack } from './check-slack.ts';
import { type Finding, ok, problem } from './finding.ts';

const INDENT = 11;

/** One failed check does not stop the others. Exits with 1 if any found a problem. */
export async function doctor(): Promise<void> {
  const settings = loadSettings();
  await report('Slack', checkSlack(settings));
  await report('Model', checkModel(settings));
  if (settings.ASKROWS_BLEND_MODEL) await report('Blender', checkModel(blenderSettings(settings)));
  await report('Queue', checkRedis(settings));
  console.log('Store');
  await withServices(async (services) => {
    print(ok(settings.ASKROWS_STORE_URL ? 'Open, in PostgreSQL.' : `Open, in ${settings.ASKROWS_DATA_DIR}.`));
    const { databases } = services;
    for (const name of databases.names()) await report(`Database ${name}`, checkDatabase(databases.get(name)));
    await report('Bindings', checkBindings(services));
  }).catch((error) => print(problem(error.message)));
}

async function* checkBindings({ settings, store }: Services): AsyncGenerator<Finding> {
  requireDatabase(settings);
  const bindings = await store.bindings.list();
  const lost = bindings.filter(({ database }) => !settings.databases.has(database));
  yield* lost.map(({ channelId, database }) =>
    problem(`${channelId} is bound to ${database}, which is not registered.`),
  );
  yield ok(
    `Channels that can ask: ${bindings.length - lost.length}. An admin adds one with ${commandNames.admin} bind NAME.`,
  );
}

async function report(part: string, findings: AsyncIterable<Finding>): Promise<void> {
  console.log(part);
  try {
    for await (const finding of findings) print(finding);
  } catch (error) {
    print(problem((error as Error).message));
  }
}

function print({ level, text }: Finding): void {
  if (level === 'problem') process.exitCode = 1;
  console.log(`  ${level}`.padEnd(INDENT) + printable(text).replaceAll('\n', `\n${' '.repeat(INDENT)}`));
}
