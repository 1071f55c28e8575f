/** `passwordHash`, `PASSWORD_HASH` and `Password Hash` all become `_password_hash_`. */
function words(name: string): string {
  const split = name.replace(/(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})/gu, '$1$3_$2$4');
  return `_${split.toLowerCase().replace(/[^\p{L}]+/gu, '_')}_`.replace(/_+/g, '_');
}

const CREDENTIAL = new RegExp(
  [
    'passw(or)?d|passphrase|passcode|passwort|kennwort|contrase[nñ]a|mot_?de_?passe|пароль|密码|パスワード',
    'pwd|(secrets?|token|ssn)_|_(pw|senha|salt|cvv|cvc|otp|totp|jwt|credentials?|ssnum|ssno)_',
    '_(pass|pw|pin)_?(hash|digest)_|_(hashed|encrypted)_?(pass|pw|pin)_|^_(user_?)?(pass|pin)_$',
    '_(api|access|private|secret|signing|encryption|auth|session)_?(key|token)s?_|_refresh_?tokens_',
    '_(recovery|backup|reset|security)_codes?_|social_?security|_(credit|debit)_?card_$',
    '(card|_cc)_?(number|num|no|nr)_',
  ].join('|'),
  'u',
);
/** Facts about a credential, such as when it was changed, are not the credential. */
const ABOUT_A_CREDENTIAL =
  /^_(has|is|num)_|_(at|on|date|time|count|type|expires|expiry|expiration|enabled|required|usage|limit|price|cost)_$/;

const PERSONAL = new RegExp(
  [
    'e_?mail|phone|address|passport|birth|postcode|telefon|adresse|邮箱|电话|手机|地址|身份证',
    '_(mail|mobile|cell|tel|fax|addr|street|zip|zipcode|postal|dob|ip|iban)_',
    '_(tax|national)_id_|_(account|licen[cs]e)_(number|num|no)_',
  ].join('|'),
  'u',
);

const CREDENTIALS_TABLE = /_(secrets?|credentials?|passwords?|tokens?|(api|access|private)_?keys?)_$/;
const CONTENT_COLUMN = /^_(key|value|hash)_$/;

/** Hidden until an admin shows it. `table` is the name of the column's table, with or without its schema. */
export function looksLikeCredential(column: string, table = ''): boolean {
  const name = words(column);
  if (CONTENT_COLUMN.test(name) && CREDENTIALS_TABLE.test(words(String(table)))) return true;
  return CREDENTIAL.test(name) && !ABOUT_A_CREDENTIAL.test(name);
}

/** Can be queried, but its values are never put in a prompt. That also goes for a credential that an admin showed. */
export function looksPersonal(column: string, table = ''): boolean {
  return PERSONAL.test(words(column)) || looksLikeCredential(column, table);
}
