import { AsyncLocalStorage } from 'node:async_hooks';

/** On whose behalf work is done, for the audit trail. */
export interface Actor {
  /** A Slack member id, `terminal:` and a login name, or `askrows`. */
  who: string;
  channelId?: string;
  questionId?: string;
}

export const ASKROWS: Actor = { who: 'askrows' };

const acting = new AsyncLocalStorage<Actor>();

/** Everything that `work` does or starts is put down to `actor`. */
export function actAs<T>(actor: Actor, work: () => T): T {
  return acting.run(actor, work);
}

export function currentActor(): Actor {
  return acting.getStore() ?? ASKROWS;
}
