import { contains, type Span, type Statement } from './statement.ts';
import { isName, keyword, tokenize, unquoted } from './tokens.ts';

interface WithClause {
  isRecursive: boolean;
  ctes: { name: string; whole: Span }[];
}

/** Makes `query` stand alone, by putting before it the CTEs that it uses of those in scope at `index`. */
export function withCtes(statement: Statement, index: number, query: string): string {
  let sql = query;
  for (let at = index; at >= 0; at = statement.levelOf(at).from - 1) {
    const clause = withClauseOf(statement, statement.levelOf(at));
    if (!clause) continue;
    const own = clause.ctes.findIndex(({ whole }) => contains(whole, at));
    let inScope = own < 0 ? clause.ctes : statement.dialect.ctesInScope(clause.ctes, own, clause.isRecursive);
    const used = new Set<WithClause['ctes'][number]>();
    for (let pending = [sql]; pending.length > 0; ) {
      const names = namesIn(pending.join(' '), statement);
      const found = inScope.filter(({ name }) => names.has(name));
      inScope = inScope.filter((cte) => !found.includes(cte));
      for (const cte of found) used.add(cte);
      pending = found.map(({ whole }) => statement.text(whole));
    }
    if (used.size === 0) continue;
    const list = clause.ctes.filter((cte) => used.has(cte)).map(({ whole }) => statement.text(whole));
    const body = keyword(tokenize(sql, statement.dialect)[0]) === 'with' ? `SELECT * FROM (${sql}) AS scoped` : sql;
    sql = `WITH ${clause.isRecursive ? 'RECURSIVE ' : ''}${list.join(', ')} ${body}`;
  }
  return sql;
}

/** Names that stand where a table's may: a column that shares a CTE's name must not draw the CTE in. */
function namesIn(sql: string, { dialect }: Statement): Set<string> {
  const tokens = tokenize(sql, dialect);
  const inFrom = [false];
  const names = new Set<string>();
  tokens.forEach((token, index) => {
    const word = keyword(token);
    const isTable = inFrom.at(-1) && ['from', 'join', 'straight_join', ',', '('].includes(keyword(tokens[index - 1]));
    if (isName(token) && isTable) names.add(unquoted(token).toLowerCase());
    if (word === '(') inFrom.push(Boolean(isTable));
    else if (word === ')') inFrom.pop();
    else if (['from', 'select', 'where', 'by'].includes(word)) inFrom[inFrom.length - 1] = word === 'from';
  });
  return names;
}

function withClauseOf(statement: Statement, level: Span): WithClause | undefined {
  if (statement.word(level.from) !== 'with') return undefined;
  const isRecursive = statement.word(level.from + 1) === 'recursive';
  const isBody = (at: number) => statement.word(at) === '(' && /^(as|materialized)$/.test(statement.word(at - 1));
  const lastBody = statement
    .topLevel(level)
    .find((at) => isBody(at) && statement.word(statement.partner(at) + 1) !== ',');
  const list = { from: level.from + (isRecursive ? 2 : 1), to: statement.partner(lastBody ?? level.from) + 1 };
  const ctes = statement.items(list).flatMap((whole) => {
    const name = statement.tokens[whole.from];
    return name ? { name: unquoted(name).toLowerCase(), whole } : [];
  });
  return { isRecursive, ctes };
}
