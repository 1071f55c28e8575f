import { noUsage } from '../../src/model/model.ts';
import { warningText } from '../../src/present/warnings.ts';

const LEAST = {
  answered: { sql: 'SELECT 1', result: resultOf([]), queryMs: 1, judged: [], warnings: [] },
  confirm: { message: '', sql: 'SELECT 1', calls: 1, warnings: [] },
  declined: { message: '' },
  refused: { message: '', sql: null },
  failed: { message: '', sql: null },
};

/** An outcome that the store can read back, from the fields that a test cares about. */
export function outcomeOf(status, fields) {
  return { status, usage: noUsage(), ...LEAST[status], ...fields };
}

/** A result of one column, with a row for each text. */
export function resultOf(texts, type = 'text') {
  return { columns: ['n'], rows: texts.map((text) => [text === null ? null : { type, text }]), truncated: false };
}

/** The same value, with its warnings as the sentences that people read. */
export function worded(value) {
  return value.warnings ? { ...value, warnings: value.warnings.map(warningText) } : value;
}

export function caveat(text) {
  return { kind: 'caveat', text };
}
