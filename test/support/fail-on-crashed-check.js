import { afterEach } from 'vitest';

// A check that crashes costs an asker only a warning. A test that expects no doubt could then pass by accident, so the
// crash fails whichever test it happens in. `spawnCli` passes on the crashes of the processes that it starts.
const crashes = [];
process.on('warning', (warning) => {
  if (warning.name === 'CheckCrashWarning') crashes.push(`${warning.message}\n${warning.detail ?? ''}`);
});

// Node emits a warning on the next tick. This is the real function even where a test has faked the timers.
const { setImmediate } = globalThis;

afterEach(async () => {
  await new Promise((resolve) => setImmediate(resolve));
  if (crashes.length > 0) throw new Error(crashes.splice(0).join('\n\n'));
});
