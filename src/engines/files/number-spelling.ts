import { STORED_MARK } from './grid.ts';

export type DecimalMark = '.' | ',';

export interface NumberSpelling {
  /** The digits with their separators. */
  digits: string;
  /** The decimal marks under which it is well formed: both for `1,234` and for `12`. */
  marks: DecimalMark[];
  stored: boolean;
  exponent: boolean;
  /** A currency, `%` or a unit of measure; otherwise empty. */
  unit: string;
  /** The unit is a word that we do not know, so this may be text such as `3 apples` beside `2 pears`. */
  doubtful: boolean;
}

const CODES = Intl.supportedValuesOf('currency').join('|');
const CURRENCY = String.raw`[A-Z]{0,2}\p{Sc}|(?:${CODES})(?!\d)|kr\.?|Rs\.?|zł|Kč|元|円`;
const MEASURES =
  '%|‰|°[CF]?|[kKM]|bn|[km]?g|lbs?|oz|[kcm]?m|mi|ft|m?[lL]|m?s|sec|min|h|hrs?|hours?|days?|[kKMGT]B|kWh|pcs';
/** Only after a currency sign, since `12B` is a seat or a room. */
const BILLIONS = String.raw`(?<=\p{Sc}.*)B`;
const IS_CURRENCY = new RegExp(`^(?:${CURRENCY})$`, 'u');
const SIGN = '[-+−–(]';
const NUMBER = new RegExp(
  String.raw`^(?<before>${SIGN}? ?(?<currency>${CURRENCY})? ?${SIGN}? ?)(?<digits>[.,]?\d(?:[\d.,'’ ]*\d)?\.?)` +
    String.raw`(?<exponent>[eE][-+]?\d+)?(?<after>[-)]?(?: ?(?<known>${CURRENCY}|${MEASURES}|${BILLIONS})| (?<word>\p{Ll}[\p{L}/²³]{0,11}))?[-)]?)$`,
  'u',
);
const WELL_FORMED: [DecimalMark, RegExp][] = [
  // Groups of two are Indian.
  ['.', /^(\d*|[1-9]\d{0,2}([,'’ ])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$/],
  [',', /^(\d*|[1-9]\d{0,2}([.'’ ])\d{3}(\2\d{3})*)(,\d+)?$/],
];

/** How a cell spells a number, or undefined if it does not. */
export function spellNumber(cell: string): NumberSpelling | undefined {
  const [written = '', formatUnit] = cell.split(STORED_MARK);
  // Full-width digits and no-break spaces become plain ones.
  const text = written.replace(/[\uff01-\uff5e\s]/g, (character) => character.normalize('NFKC'));
  const { before = '', currency, digits, exponent, after = '', known, word } = NUMBER.exec(text)?.groups ?? {};
  if (!digits) return undefined;
  const signs = (before + after).replace(/[^-+−–()]/g, '');
  const marks = WELL_FORMED.filter(([, pattern]) => pattern.test(digits)).map(([mark]) => mark);
  if (marks.length === 0 || !/^([-+−–]|\(\))?$/.test(signs)) return undefined;
  const unit = (currency ?? '') + (known ?? word ?? formatUnit ?? '');
  return {
    digits,
    marks,
    stored: formatUnit !== undefined,
    exponent: Boolean(exponent),
    unit,
    doubtful: Boolean(word),
  };
}

export function isCurrency(unit: string): boolean {
  return IS_CURRENCY.test(unit);
}
