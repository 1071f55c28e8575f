import type pg from 'pg';

/** Has the server resolve one statement's names, and gives those of its columns. Nothing is planned or run. */
export function describe(client: pg.PoolClient, sql: string): Promise<string[]> {
  return new Promise((resolve, reject) => {
    let columns: string[] = [];
    client.query({
      submit(connection: pg.Connection) {
        connection.parse({ name: '', text: sql, types: [] }, true);
        connection.describe({ type: 'S' }, true);
        connection.sync();
      },
      handleRowDescription({ fields }: { fields: pg.FieldDef[] }) {
        columns = fields.map((field) => field.name);
      },
      handleReadyForQuery: () => resolve(columns),
      handleError: reject,
    });
  });
}
