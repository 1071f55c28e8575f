import { withServices } from './services.ts';

export function setVisibility(verb: 'hide' | 'show', target: string, { db }: { db: string }): Promise<void> {
  return withServices(async ({ databases }) => console.log(await databases.find(db)[verb](target)));
}
