import { wordSet } from '../../sql/dialect.ts';

/** In lower case. They mean NULL among numbers and dates, and stay as they are in text, where NA may be Namibia. */
export const MISSING_MARKS = wordSet(String.raw`n/a n.a. n.a na #n/a nan nat null \n none nil - -- – — . .. ?`);
