import { looksLikeCredential, looksPersonal } from './sensitive-names.ts';

const SHAPES = [
  /[\w.+-]@[\w-]+\.\w/, // an email address
  /^\+\d[\d ()./-]{7,}$|\b\d{3}\)?[ .-]\d{2,4}[ .-]\d{4}\b/, // a phone or social-security number
  /^[3-6]\d{3}([ -]?\d){11,12}$/, // a card number
  /^\$(2[aby]|argon2)|^eyJ[\w-]+\.eyJ|-----BEGIN|\b(sk|xox[a-z]|ghp)[-_][\w-]{16}|:\/\/[^\s/:]+:[^\s/]+@/, // a secret
];

/** For values that must stay out of prompts whatever their column is called. */
export function isSensitiveValue(text: string): boolean {
  const start = text.slice(0, 5000);
  // Keys in JSON, maps, hstore and query strings.
  const keys = [...start.matchAll(/(\w[\w -]{1,39})(?:["']\s*:|["']?=)/g)].map(([, key]) => key ?? '');
  return SHAPES.some((shape) => shape.test(start)) || keys.some((key) => looksPersonal(key));
}

/** Such as `smtp_password`, in a table of settings. The cell beside it is the credential. */
export function namesCredential(text: string): boolean {
  return /^[\w.:-]{1,60}$/.test(text) && looksLikeCredential(text);
}
