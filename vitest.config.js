import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** Large files go first, as a guess at the slow ones. The fault run is a small file, and would be left to run alone. */
class FaultRunFirst extends BaseSequencer {
  async sort(files) {
    const isFaultRun = ({ moduleId }) => moduleId.endsWith('/test/faults.test.js');
    return (await super.sort(files)).toSorted((a, b) => isFaultRun(b) - isFaultRun(a));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: 'test/support/global-setup.js',
    setupFiles: 'test/support/fail-on-crashed-check.js',
    // Most tests wait on other processes, so one more than the cores keeps them busy. Many more would use up
    // PostgreSQL's connections.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    sequence: { sequencer: FaultRunFirst },
    // Many tests start real processes. These limits catch a hang; they measure nothing.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
