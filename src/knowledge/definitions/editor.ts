import { USUAL_CALENDAR } from '../../core/calendar.ts';
import { UserError } from '../../core/errors.ts';
import { linkedSchema, type Taught } from '../../database/binding-definitions.ts';
import type { Database } from '../../database/database.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { wholeDatabase } from '../../database/grant.ts';
import { MetricSet } from '../../metrics/metric-set.ts';
import { withOwnMetrics } from '../../metrics/read/read-own.ts';
import { SemanticLayer } from '../../metrics/semantic-layer.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Store } from '../../store/store.ts';

/** One database's definitions as an admin works on them: all its tables, and changes that can be tried first. */
export class DefinitionEditor {
  readonly store: Store;
  readonly database: Database;

  constructor(store: Store, database: Database) {
    this.store = store;
    this.database = database;
  }

  async taught(): Promise<Taught> {
    const { name } = this.database;
    // This also brings over what was taught under the database's other names.
    await this.database.admin.otherNames();
    return { notes: await this.store.notes.list(name), ...(await this.store.definitions.get(name)) };
  }

  /** The database as questions see it, or as they would with `trial` saved. */
  view(trial?: Partial<Taught>, grant = wholeDatabase(this.database)): Promise<DatabaseView> {
    return this.database.view(grant, trial).catch((error) => {
      throw error instanceof QueryError ? new UserError(error.message) : error;
    });
  }

  /** The metrics as they would be if nothing were hidden, and the faults of the team's own. Nothing runs through this. */
  async unhidden(taught: Taught) {
    const full = await this.database.admin.fullSchema();
    const { definitions, faults } = withOwnMetrics(taught.dbt, taught.own, linkedSchema(full, taught));
    return { faults, metrics: new MetricSet(new SemanticLayer(definitions, { visible: full, full }, USUAL_CALENDAR)) };
  }

  async change(change: Parameters<Store['definitions']['change']>[1]): Promise<void> {
    await this.store.definitions.change(this.database.name, change);
  }
}
