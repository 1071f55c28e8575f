import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: 'test/support/global-setup.js',
    // The default leaves a core idle, and most tests wait on other processes.
    maxWorkers: '100%',
    // Many tests start real processes. These limits catch a hang; they measure nothing.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
