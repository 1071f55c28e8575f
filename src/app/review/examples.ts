import { findObstacle } from '../../answer/saved-query.ts';
import type { Database } from '../../database/database.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { grantOf } from '../../database/grant.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import type { Store } from '../../store/store.ts';

/** Takes an admin's word that an example is right today, in the channels that it came from. `adminId` is null for the terminal. */
export async function verifyExample(store: Store, database: Database, example: Reviewed, adminId: string | null) {
  const bases = await Promise.all((await viewsOf(store, database, example)).map((view) => view.basis()));
  await store.review.verify(
    example,
    adminId,
    bases.map(({ id }) => id),
  );
}

/** Whether a verified example is no longer reused in a channel that it came from, because its basis has changed. */
export async function isOutdated(store: Store, database: Database, example: Reviewed): Promise<boolean> {
  const basisIds = await store.examples.verifiedOn(database.name, example);
  for (const view of await viewsOf(store, database, example)) {
    if ((await findObstacle(store, view, example, basisIds)) === 'basis-changed') return true;
  }
  return false;
}

async function viewsOf({ review }: Store, database: Database, example: Reviewed): Promise<DatabaseView[]> {
  return Promise.all(
    (await review.scopesOf(example)).map((only) => database.view(grantOf({ database: database.name, only }))),
  );
}

/** Where an example stands. Only its `problem`, which is left out, could quote it. */
export function standingWords({ status, problem, conflict, level }: Reviewed): string {
  if (status !== 'active') return status;
  if (problem !== null) return 'set aside';
  return conflict === null ? level : `${level}, in conflict: another example of this question gives a different result`;
}
