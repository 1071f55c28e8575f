import { hash } from 'node:crypto';

// Question n is about parcel n, whose code is in the database alone: neither the question nor its SQL holds it.

export const parcelTable = (rows) => `
  CREATE TABLE parcel (id integer PRIMARY KEY, label text);
  INSERT INTO parcel SELECT n, 'LBL' || left(md5(n::text), 12) FROM generate_series(1, ${rows}) n; ANALYZE`;

export const questionAbout = (number) => `What is the label of parcel ${number}?`;
export const sqlAbout = (number) => `SELECT label FROM parcel WHERE id = ${number}`;
export const labelOf = (number) => `LBL${hash('md5', String(number)).slice(0, 12)}`;

/** A prompt has its examples first, and its question last. */
export const numberIn = (text) => Number([...text.matchAll(/label of parcel (\d+)\?/g)].at(-1)?.[1]) || undefined;
export const labelsIn = (text) => text.match(/LBL\w+/g) ?? [];
