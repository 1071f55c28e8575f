import type { Database } from '../../database/database.ts';
import type { Binding, Store } from '../../store/store.ts';

export interface BindRequest {
  channelId: string;
  /** Null, like the pattern `*`, asks for every table. Left out, the channel keeps its limit. */
  only?: string[] | null;
  directOnly?: boolean;
}

export interface Bound {
  binding: Binding;
  /** The binding has a limit that this request did not give. */
  keptLimit: boolean;
  /** The database that the channel asked until now, if it was limited there and this one is open. */
  leftLimitOn?: string;
}

/** Makes a channel ask a database. A limit is lifted only where the request asks for that. */
export async function bindChannel({ bindings }: Store, database: Database, request: BindRequest): Promise<Bound> {
  const { channelId, directOnly } = request;
  const asked = request.only?.includes('*') ? null : request.only;
  if (asked) await database.admin.acceptPatterns(asked);
  const limits = await bindings.limits(channelId);

  /** The channel's last limit on this database under any name, or else one that fits its tables, as on a replica. */
  async function standingLimit(): Promise<string[] | null> {
    const names = [database.name, ...(await database.admin.otherNames())];
    const own = limits.find((limit) => names.includes(limit.database));
    if (own) return own.only;
    for (const { only } of limits) if (only && (await database.admin.mayMatch(only))) return only;
    return null;
  }

  const only = asked === undefined ? await standingLimit() : asked;
  const binding = await bindings.bind(channelId, database.name, only, directOnly);
  const leftLimitOn = asked === undefined && !only && limits[0]?.only ? limits[0].database : undefined;
  return { binding, keptLimit: asked === undefined && only !== null, leftLimitOn };
}
