import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: 'test/support/global-setup.js',
    // Many tests start real processes. These limits catch a hang; they measure nothing.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
