import { hash, randomBytes } from 'node:crypto';
import { UserError } from '../../core/errors.ts';
import { type AppParts, type Principal, requireOperator } from '../access.ts';

/** Checks a Slack member id or an email address. An empty name must never pass for the operator. */
export function personNamed(user: string): string {
  if (!/^[^\s:\p{Cc}]{1,254}$/u.test(user)) {
    throw new UserError('Name the person by a Slack member id, such as U012AB3CD, or by an email address.');
  }
  return user;
}

/** Makes a token for a person. The secret cannot be read again, because the store keeps only its hash. */
export async function createToken({ store }: AppParts, principal: Principal, user: string) {
  requireOperator(principal);
  const token = { id: randomBytes(6).toString('hex'), userId: personNamed(user) };
  const secret = `askrows_${randomBytes(32).toString('base64url')}`;
  await store.clientTokens.add({ ...token, hash: hashOf(secret) });
  return { ...token, secret };
}

export function listTokens({ store }: AppParts, principal: Principal) {
  requireOperator(principal);
  return store.clientTokens.list();
}

export async function revokeTokens({ store }: AppParts, principal: Principal, idOrUser: string) {
  requireOperator(principal);
  const revoked = await store.clientTokens.revoke(idOrUser);
  if (revoked.length === 0) throw new UserError('No token has that id or that person. See askrows tokens list.');
  return revoked;
}

/** The person whose token this is. Nothing is cached, so a revocation holds from the next request. */
export async function holderOf({ store }: AppParts, secret: string): Promise<string | undefined> {
  return (await store.clientTokens.find(hashOf(secret)))?.userId;
}

/** A secret is 256 random bits, so it needs neither a salt nor a slow hash. */
function hashOf(secret: string): string {
  return hash('sha256', secret);
}
