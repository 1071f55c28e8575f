import { keyword, tokenize } from '../../sql/tokens.ts';
import type { LoginRights } from '../engine.ts';
import type { Session } from './connection.ts';
import { baseDialect } from './dialect.ts';

const NEEDED = new Set(['SELECT', 'SHOW VIEW', 'USAGE']);
/** At most this many privileges are named. An administrator of MySQL has about seventy. */
const NAMED_PRIVILEGES = 6;
const LOGIN = "'askrows'@'%'";

/** SHOW GRANTS includes the active roles' rights, which the catalog's privilege tables leave out. */
export async function readRights(session: Session, schemas: string[]): Promise<LoginRights> {
  const grants = (await session.select<Record<string, string>>('SHOW GRANTS')).flatMap((row) => Object.values(row));
  // In a grant, `_` and `%` are wildcards.
  const patterns = schemas.map((schema) => baseDialect.quoteName(schema.replace(/[_%\\]/g, '\\$&')));
  return {
    excess: [...new Set(grants.flatMap(excessOf))],
    readOnlySetUp: [
      `CREATE USER ${LOGIN} IDENTIFIED BY 'choose a password';`,
      ...patterns.map((pattern) => `GRANT SELECT, SHOW VIEW ON ${pattern}.* TO ${LOGIN};`),
    ],
  };
}

/** The rights in one grant that go beyond reading. Nothing after TO is quoted, since a password's hash may be there. */
function excessOf(grant: string): string[] {
  const tokens = tokenize(grant, baseDialect);
  const [on, to] = ['on', 'to'].map((word) => tokens.find((token) => keyword(token) === word));
  if (keyword(tokens[0]) !== 'grant' || !on || !to) return [];
  const privileges = grant
    .slice('GRANT'.length, on.start)
    .replace(/\((?:`[^`]*`|[^)])*\)/g, '')
    .split(',')
    .map((privilege) => privilege.trim());
  if (privileges.includes('PROXY')) return ['act as other users (PROXY)'];
  const target = grant.slice(on.end, to.start).trim();
  const place = target === '*.*' ? 'the whole server' : target;
  const extra = privileges.filter((privilege) => !NEEDED.has(privilege));
  const more = extra.length > NAMED_PRIVILEGES ? ` and ${extra.length - NAMED_PRIVILEGES} more` : '';
  const phrases = extra.length > 0 ? [`use ${extra.slice(0, NAMED_PRIVILEGES).join(', ')}${more} on ${place}`] : [];
  if (target === '*.*' && privileges.includes('SELECT'))
    phrases.push("read every database, and users' password hashes");
  if (grant.includes('WITH GRANT OPTION')) phrases.push(`grant its rights on ${place} to others`);
  return phrases;
}
