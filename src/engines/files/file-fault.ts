/** Why a file or a sheet cannot be read for certain. It gives the cause, the place and the fix, and quotes no cell. */
export class FileFault extends Error {
  override name = 'FileFault';
}
