import { parseArgs } from 'node:util';
import { evaluate, withScratchSubject } from '../../src/cli/eval-run.ts';
import { loadSettings } from '../../src/cli/settings.ts';

/** The command line that these scripts share. `names` are the arguments that must come first. */
export function readArguments(...names) {
  const text = { type: 'string' };
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: {
      sample: { ...text, default: '40' },
      seed: { ...text, default: '1' },
      today: text,
      out: text,
      without: text,
      plain: { type: 'boolean' },
    },
  });
  if (positionals.length !== names.length || !(Number(values.sample) > 0)) {
    console.error(
      `Arguments: ${names.join(' ')} [--sample N] [--seed TEXT] [--today YYYY-MM-DD] [--out PREFIX] [--without DATABASE] [--plain]`,
    );
    process.exit(1);
  }
  return [...positionals, { ...values, sample: Number(values.sample) }];
}

/** One run on the model that the settings name, in a new installation that knows only `examples`. */
export function measure(name, { questions, locations, examples = new Map() }, options) {
  return withScratchSubject(loadSettings(), locations, async (subject) => {
    for (const [database, pairs] of examples) await subject.services.store.examples.import(database, pairs);
    const kept = questions.filter(({ database }) => database !== options.without);
    return evaluate(subject, kept, { ...options, out: options.out && `${options.out}-${name}.jsonl` });
  });
}
