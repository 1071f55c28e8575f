import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { UserError } from '../../src/core/errors.ts';
import { answered, createRig, eventually, queueForTest, redisForTest, redisMissing } from './job-rig.js';

async function startUpError(url) {
  const error = await queueForTest(url).catch((error) => error);
  expect(inspect(error, { depth: null })).not.toContain('hunter2');
  expect(error).toBeInstanceOf(UserError);
  return error.message;
}

test('a malformed REDIS_URL is explained without being quoted', async () => {
  expect(await startUpError('redis://:hunter2@127.0.0.1:port')).toMatch(/REDIS_URL must look like/);
});

describe.skipIf(redisMissing)('Redis', () => {
  test('that is down at start-up is named, without its password', async () => {
    const redis = await redisForTest({ password: 'hunter2' });
    await redis.stop();
    expect(await startUpError(redis.url)).toMatch(/127\.0\.0\.1:\d+.*ECONNREFUSED.*REDIS_URL/);
  });

  test('that refuses the password says so at start-up', async () => {
    const redis = await redisForTest({ password: 'other' });
    expect(await startUpError(redis.url.replace('other', 'hunter2'))).toMatch(/WRONGPASS/);
    expect(await startUpError(redis.url.replace(':other@', ''))).toMatch(/NOAUTH/);
  });

  test('that never replies does not hang start-up', async () => {
    const redis = await redisForTest();
    redis.freeze();
    expect(await startUpError(redis.url)).toMatch(/Cannot use Redis/);
  });

  test('when flushed, loses no waiting question and repeats no running one', async () => {
    const redis = await redisForTest();
    const rig = await createRig(redis.url);
    const answer = Promise.withResolvers();
    rig.start({ concurrency: 2, answer: () => answer.promise });
    const ids = await Promise.all(['a', 'b', 'c', 'd'].map((text) => rig.ask({ text })));
    await eventually(() => expect(rig.seen.requests).toHaveLength(2));
    await redis.command('flushall');
    answer.resolve(answered);
    for (const id of ids) await rig.until(id, 'delivered');
    expect(rig.seen.requests.map(({ question }) => question).sort()).toEqual(['a', 'b', 'c', 'd']);
    expect(rig.seen.deliveries).toHaveLength(4);
  });

  test.each(['stop', 'freeze'])('after a %s, does not keep questions from being answered', async (fault) => {
    const redis = await redisForTest({ password: 'hunter2' });
    const rig = await createRig(redis.url);
    rig.start();
    await rig.until(await rig.ask(), 'delivered');
    await redis[fault]();
    for (const id of await Promise.all([rig.ask(), rig.ask()])) await rig.until(id, 'delivered');
    expect(rig.seen.deliveries).toHaveLength(3);
    expect(rig.seen.logs.join()).toContain('workers go on without it');
    expect(rig.seen.logs.join()).not.toContain('hunter2');
  });

  test('keeps the jobs of two installations apart', async () => {
    const redis = await redisForTest();
    const [ours, theirs] = await Promise.all(
      ['ours', 'theirs'].map((name) => queueForTest(redis.url, undefined, name)),
    );
    const taken = [];
    theirs.consume(async (id) => void taken.push(`theirs took ${id}`), { concurrency: 1 });
    await ours.add([{ id: 'ours', dueAt: 1 }]);
    await theirs.add([{ id: 'theirs', dueAt: 1 }]);
    await eventually(() => expect(taken).toContain('theirs took theirs'));
    ours.consume(async (id) => void taken.push(`ours took ${id}`), { concurrency: 1 });
    await eventually(() => expect(taken).toEqual(['theirs took theirs', 'ours took ours']));
  });

  test('shares questions between workers, each answered once', async () => {
    const redis = await redisForTest();
    const rig = await createRig(redis.url);
    rig.start();
    rig.start({ queue: await queueForTest(redis.url) });
    const ids = await Promise.all(Array.from({ length: 30 }, () => rig.ask()));
    for (const id of ids) await rig.until(id, 'delivered');
    expect(rig.seen.placeholders.toSorted()).toEqual(ids.toSorted());
    expect(rig.seen.requests).toHaveLength(30);
  });

  test.each(['stop', 'freeze'])('after a %s, does not keep a closing worker alive', async (fault) => {
    const redis = await redisForTest();
    const script = `
      const { openJobQueue } = await import(${JSON.stringify(new URL('../../src/worker/job-queue.ts', import.meta.url))});
      const queue = await openJobQueue({ redisUrl: process.argv[1], installation: 'test', logger: { warn() {}, info() {} } });
      queue.consume(async () => process.send('working'), { concurrency: 2 });
      await queue.add([{ id: 'a', dueAt: 1 }]);
      process.once('message', async () => {
        await queue.pause();
        await queue.close();
        process.exitCode = 7;
        process.disconnect();
      });`;
    const worker = spawn(process.execPath, ['--input-type=module', '-e', script, redis.url], {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    onTestFinished(() => worker.kill('SIGKILL'));
    await once(worker, 'message');
    await redis[fault]();
    worker.send('close');
    expect(await once(worker, 'exit')).toEqual([7, null]);
  });
});
