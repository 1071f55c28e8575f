export interface Edit {
  start: number;
  end: number;
  text: string;
}

/** Applies edits that do not overlap. All other text stays as written. */
export function applyEdits(sql: string, edits: Edit[]): string {
  let result = '';
  let position = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (edit.start < position) throw new Error('SQL edits overlap');
    result += sql.slice(position, edit.start) + edit.text;
    position = edit.end;
  }
  return result + sql.slice(position);
}
