import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import { looksLikeCredential, looksPersonal } from './sensitive-names.ts';

/** The forms that password hashers and the issuers of keys give their output. */
const SECRET = [
  /\$(2[abxy]?|argon2(id|i|d)|scrypt|pbkdf2[\w-]*|apr1|[1567yPHS])\$[\w$./+=,-]{20,}/,
  /\b(pbkdf2|scrypt|bcrypt|argon2|sha1|sha256|md5|SCRAM-SHA-256)[\w:-]*\$[\w$./+=:,-]{20,}/,
  /\{(S?SHA\d*|S?MD5|CRYPT|bcrypt)\}\S{20,}|\*[0-9A-F]{40}\b|\bAQAAAA[\w+/=]{60,}/,
  /\beyJ[\w-]+\.eyJ[\w.-]+|-----BEGIN [A-Z ]*PRIVATE KEY[\s\S]*/,
  /\b([sr]k|xox[a-z]|xapp|gh[pousr]|github_pat|glpat|whsec|shpat|npm|hf)[-_](?=[\w-]*[A-Z\d])[\w-]{16,}/,
  /\b(AKIA|ASIA)[A-Z\d]{16}\b|\bAIza[\w-]{30,}|\bSG\.[\w-]{16,}\.[\w-]{16,}|\bya29\.[\w.-]{20,}|\bBearer [\w.~+/=-]{20,}/,
  /\b\w+:\/\/[^\s/:]*:[^\s/]+@\S+|\bhttps:\/\/hooks\.slack\.com\/\S+/,
]
  .map(({ source }) => source)
  .join('|');
const HOLDS_SECRET = new RegExp(SECRET);
const IS_SECRET = new RegExp(`^(${SECRET})$`);

const PERSONAL_SHAPES = [
  /[\p{L}\d_.+-]@[\p{L}\d_-]+\.[\p{L}\d]/u, // an email address
  /^\+\d[\d ()./-]{7,}$|\b\d{3}\)?[ .-]\d{2,4}[ .-]\d{4}\b/, // a phone or social-security number
  /^[3-6]\d{3}([ -]?\d){11,12}$/, // a card number
  /\b[A-Z]{2}\d\d( ?[A-Z\d]{4})( ?\d{4}){2,6}( ?[A-Z\d]{1,3})?\b/, // an IBAN
  /\b([\da-f]{2}:){5}[\da-f]{2}\b/i, // a MAC address
];

/** Reading more of a long text would cost more than it could find. */
const EXAMINED_CHARS = 5000;

// The same few keys recur in every row of a JSON column, and judging one is slow.
const personalKeys = new LRUCache<string, boolean>({ max: 5000, memoMethod: (key) => looksPersonal(key) });

/** For values that must stay out of prompts whatever their column is called. */
export function isSensitiveValue(text: string): boolean {
  const start = text.slice(0, EXAMINED_CHARS);
  if (HOLDS_SECRET.test(start) || /^\$(2[aby]|argon2)|-----BEGIN/.test(start)) return true;
  if (PERSONAL_SHAPES.some((shape) => shape.test(start)) || holdsIpAddress(start)) return true;
  // Keys in JSON, maps, hstore and query strings.
  const keys = /[:=]/.test(start) ? [...start.matchAll(/(\w[\w -]{1,39})(?:["']\s*:|["']?=)/g)] : [];
  return keys.some(([, key = '']) => personalKeys.memo(key));
}

/** The same for a value whose column is known. Only that tells the version 10.2.0.1 from an IP address. */
export function isSensitiveIn(column: string, text: string): boolean {
  const isVersion = /version|build|release|firmware/i.test(column) && /^[\d.]+$/.test(text);
  return !isVersion && isSensitiveValue(text);
}

function holdsIpAddress(text: string): boolean {
  const candidates = text.match(/(?<![\w./])\d{1,3}(\.\d{1,3}){3}(?!\.?\d)|\b[\da-f]{4}:[\da-f:]{3,}/gi) ?? [];
  return candidates.some((candidate) => isIP(candidate) !== 0);
}

/** Whether the whole text is a key, a token or a password hash of a known form. */
export function isSecret(text: string): boolean {
  return IS_SECRET.test(text.slice(0, EXAMINED_CHARS).trim());
}

/** Whether a text is the hexadecimal output of a hash function. It may be a password's hash, or only an id. */
export function isDigest(text: string): boolean {
  return /^[\da-f]{32,128}$/i.test(text) && /[a-f]/i.test(text) && /\d/.test(text);
}

/** Whether a text is long, and changes between capitals, small letters and digits as often as random text does. */
export function isRandomText(text: string): boolean {
  if (!/^[\w+/=.-]{24,512}$/.test(text) || ![/[a-z]/, /[A-Z]/].every((kind) => kind.test(text))) return false;
  const runs = text.match(/[a-z]+|[A-Z]+|\d+/g) ?? [];
  return runs.length >= 0.45 * text.length;
}

/**
 * Whether a text is the name of a setting that holds a credential, such as `smtp_password`. The last words decide,
 * so `password_min_length` is not one.
 */
export function namesCredential(text: string): boolean {
  const endsWithIt = /(pass(word|wd|phrase|wort)?|pwd|secret|token|key(.?base|.?id)?|salt|hash|credentials?)$/i;
  return /^[\w.:/ -]{1,80}$/.test(text) && endsWithIt.test(text) && looksLikeCredential(text);
}
