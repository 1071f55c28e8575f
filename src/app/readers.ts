import type { Reader } from '../database/grant.ts';
import type { AppParts } from './access.ts';

export async function readerNamed(_parts: AppParts, _database: string, user: string): Promise<Reader> {
  return user.includes('@') ? { email: user } : { userId: user };
}
