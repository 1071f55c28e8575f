import { type Logger as BoltLogger, LogLevel } from '@slack/web-api';
import type { Logger } from 'pino';
import { loggable } from './slack-errors.ts';

/** Sends Bolt's logs to ours. Its debug lines and extra arguments hold whole payloads, so they are dropped. */
export function boltLogger(logger: Logger): BoltLogger {
  const line = (first: unknown) => (typeof first === 'string' ? first : loggable(first));
  return {
    debug() {},
    info: (first) => logger.info(line(first)),
    warn: (first) => logger.warn(line(first)),
    error: (first) => logger.error(line(first)),
    getLevel: () => LogLevel.INFO,
    setLevel() {},
    setName() {},
  };
}
