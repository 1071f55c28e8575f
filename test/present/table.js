/** A number cell with exactly this spelling. */
export const exact = (text) => ({ type: 'number', text });

/** A query result from plain values. */
export function table(columns, rows, truncated = false) {
  const cell = (value) => {
    if (typeof value === 'object') return value;
    return { type: typeof value === 'number' ? 'number' : 'text', text: String(value) };
  };
  return { columns, rows: rows.map((row) => row.map(cell)), truncated };
}
