import { UserError } from '../../core/errors.ts';
import { moveStore } from '../../store/backends/move-store.ts';
import { storeFile } from '../../store/backends/sqlite.ts';
import { loadSettings } from '../settings.ts';

export async function move(): Promise<void> {
  const { ASKROWS_DATA_DIR, ASKROWS_STORE_URL } = loadSettings();
  if (!ASKROWS_STORE_URL) throw new UserError('Set ASKROWS_STORE_URL to the postgres:// URL to move the store to.');
  const file = storeFile(ASKROWS_DATA_DIR);
  console.error(`Moving ${file} to PostgreSQL.`);
  const counts = await moveStore(file, ASKROWS_STORE_URL);
  for (const [table, count] of counts ?? []) console.log(`${String(count).padStart(9)}  ${table}`);
  console.log(counts ? 'Moved.' : 'It had been moved already, so nothing was copied.');
  console.log(
    'Keep ASKROWS_STORE_URL set for every process. The file keeps its data, but askrows no longer runs on it.',
  );
}
