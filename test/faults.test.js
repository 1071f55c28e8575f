import { expect, test } from 'vitest';
import { runFaults } from './support/faults/run-faults.js';
import { postgresFixture } from './support/postgres.js';
import { hasRedis } from './support/redis-server.js';

test.skipIf(!hasRedis() || !postgresFixture.available)(
  'under every kind of fault, each acked question ends once, no vote is lost, and SIGTERM drains',
  { timeout: 900_000 },
  async () => {
    const { violations, logs } = await runFaults({ seed: 'short', questions: 40, workers: 2 });
    expect(violations, `The logs are in ${logs}`).toEqual([]);
  },
);
