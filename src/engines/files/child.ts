// The entry point of a process that imports data files.
import { QueryError } from '../../sql/query-error.ts';
import { driverError } from '../duckdb/driver-error.ts';
import { memoryError } from '../limit-errors.ts';
import { serve } from '../process/serve.ts';
import { type ImportRequest, importFile } from './import-file.ts';

await serve((request: ImportRequest) =>
  importFile(request).catch((error) => {
    if (driverError(error)?.type === 'Out of Memory') throw memoryError(request.memoryMb);
    if (driverError(error)?.type !== 'IO' && !error.syscall) throw error;
    throw new QueryError('unavailable', 'The files cannot be imported. Check that ASKROWS_DATA_DIR has room for them.');
  }),
);
