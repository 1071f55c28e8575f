import { selectAt, splitAlias } from '../../sql/select-clauses.ts';
import { applyEdits, type Edit, Statement } from '../../sql/statement.ts';
import { isName, unquoted } from '../../sql/tokens.ts';
import type { Settings } from './connection.ts';
import { clickhouseDialect } from './dialect.ts';

// By default ClickHouse gives other results than standard SQL does, and no error. Settings mend most of that, and two
// edits to the query the rest.

const OVERFLOWS = ['read', 'timeout', 'result', 'group_by', 'sort', 'distinct', 'join', 'set'];

export const STANDARD_SETTINGS: Settings = {
  // Otherwise an unmatched row, a subtotal's key and the greatest of no values are each 0.
  join_use_nulls: 1,
  group_by_use_nulls: 1,
  aggregate_functions_null_for_empty: 1,
  cast_keep_nullable: 1,
  // Otherwise WHERE reads an alias that has the name of a column.
  prefer_column_name_to_alias: 1,
  union_default_mode: 'DISTINCT',
  intersect_default_mode: 'DISTINCT',
  except_default_mode: 'DISTINCT',
  // Otherwise a ReplacingMergeTree table gives each version of a row that has not been merged yet.
  final: 1,
  enable_extended_results_for_datetime_functions: 1,
  // A login's profile may ask for part of a result in the place of an error.
  skip_unavailable_shards: 0,
  ...Object.fromEntries(OVERFLOWS.map((limit) => [`${limit}_overflow_mode`, 'throw'])),
};

export function asStandardSql(sql: string): string {
  return edited(edited(sql, nullBeyondWindow), sortingByAliases);
}

function edited(sql: string, editsOf: (statement: Statement) => Edit[]): string {
  return applyEdits(sql, editsOf(new Statement(sql, clickhouseDialect)));
}

/** Before the first row, `lag` gives 0 or 1970 unless its value may be NULL. */
function nullBeyondWindow(statement: Statement): Edit[] {
  return statement.calls('lag', 'lead', 'laginframe', 'leadinframe', 'nth_value').flatMap(({ parts: [value] }) => {
    const [start, end] = value ? [statement.tokens[value.from]?.start, statement.tokens[value.to - 1]?.end] : [];
    if (start === undefined || end === undefined) return [];
    return [
      { start, end: start, text: 'toNullable(' },
      { start: end, end, text: ')' },
    ];
  });
}

/** `prefer_column_name_to_alias` holds in ORDER BY too, where an alias must win. So the alias becomes its value. */
function sortingByAliases(statement: Statement): Edit[] {
  return statement.tokens.flatMap((_, at) => {
    const select = statement.word(at) === 'select' ? selectAt(statement, at) : undefined;
    const outputs = statement.items(select?.list).map((item) => splitAlias(statement, item));
    return statement.items(select?.order).flatMap(({ from, to }) => {
      const key = statement.tokens[from];
      const isBare = from + 1 === to || /^(asc|desc|nulls|collate)$/.test(statement.word(from + 1));
      const output = isName(key) && isBare && outputs.find(({ alias }) => alias && unquoted(alias) === unquoted(key));
      if (!key || !output) return [];
      const text = statement.text(output.value);
      // A number would be taken for a column's place, and a random value would be drawn again.
      return /^[-\d\s()]+$|\brand/i.test(text) ? [] : { start: key.start, end: key.end, text: `(${text})` };
    });
  });
}
