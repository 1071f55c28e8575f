import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import { withoutAccents } from '../../core/text.ts';
import { looksLikeCredential, looksPersonal } from './names.ts';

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

/** Whether a value must stay out of prompts, whatever its column is called. */
export function isSensitiveValue(text: string): boolean {
  const start = text.slice(0, EXAMINED_CHARS);
  if (HOLDS_SECRET.test(start) || /^\$(2[aby]|argon2)|-----BEGIN/.test(start)) return true;
  if (PERSONAL_SHAPES.some((shape) => shape.test(start)) || holdsIpAddress(start)) return true;
  // Keys in JSON, maps, hstore and query strings.
  const keys = /[:=]/.test(start) ? [...start.matchAll(/(\w[\w -]{1,39})(?:["']\s*:|["']?=)/g)] : [];
  return keys.some(([, key = '']) => personalKeys.memo(key));
}

/** Whether a value in this column is sensitive. Only its name tells the version 10.2.0.1 from an IP address. */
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

/** Whether a text names a setting that holds a credential: `smtp_password` does, and `password_min_length` does not. */
export function namesCredential(text: string): boolean {
  const endsWithIt = /(pass(word|wd|phrase|wort)?|pwd|secret|token|key(.?base|.?id)?|salt|hash|credentials?)$/i;
  return /^[\w.:/ -]{1,80}$/.test(text) && endsWithIt.test(text) && looksLikeCredential(text);
}

/** Common given names that are not also everyday words. Any column of people's names holds enough of them. */
const GIVEN_NAMES = new Set(
  `aaron abdul adam adrian ahmad ahmed aisha akira alan albert alberto alejandro alessandro alex alexander alexandra
  alexei ali alice alicia alison amanda amelia amina amir amit amy ana ananya andre andrea andreas andrew andy angela
  anil anita anja ann anna anne anthony antoine antonio arjun arthur ashley barbara beatriz ben benjamin betty bob
  brandon brenda brian bruce bruno camila camille carl carla carlos carmen carol caroline catherine charles charlie chen
  chiara chloe chris christina christine christopher claire clara claudia craig cynthia dan dana daniel daniela dave
  david deborah deepak dennis diana diane diego dieter dmitri donald donna dorothy douglas eduardo edward elena elizabeth
  ella ellen emily emma eric erik erika ethan eva eve fatima felix fernando fiona francesca francesco francisco francois
  frank fred gabriel gabriela gary george giovanni giulia giuseppe grace greg gregory hannah hans harry hassan heather
  heike helen helga henry hiroshi hugo ian ibrahim igor ines ingrid irina isabel isabella isabelle ivan jack jacob
  jacques james jane janet jason javier jean jeff jeffrey jennifer jens jeremy jessica jim joan joao joe johan johann
  johannes john jon jonas jonathan jorge jose joseph joshua joyce juan judith julia julian julie jurgen justin karen karin
  karl katarzyna kate katherine kathleen katja keith kelly ken kenji kenneth kevin kimberly klaus kwame kyle larry lars
  laura lauren lea lena leo leon liam linda lisa lucas lucia lucy luca luis lukas luke manuel marc marco marcus margaret
  maria marie mario mark markus marta martha martin mary mateo matt matteo matthew matthias maya megan mehmet mei melissa
  mia michael michel michelle miguel mike mohamed mohammed monica monika muhammad mustafa nadia nancy natalia natalie
  nathalie nathan neha nicholas nick nicolas nicole nina noah nora olga oliver olivia omar oscar pablo pamela paolo
  patricia patrick paul paula paulo pedro peter petra philip philippe pierre piotr pooja priya rachel rafael rahul raj
  rajesh ravi raymond rebecca ricardo richard robert roberto roger ronald rosa ruth ryan sabine sam samantha samuel
  sandra sanjay sara sarah scott sean sebastian sergei sergio sharon shirley silvia simon sofia sophia sophie stefan
  stephanie stephen steve steven sunil susan susanne sven takashi tatiana teresa thomas tim timothy tina tom tomas tony
  tyler ursula uwe valentina vanessa victor vikram vincent vladimir walter wei wendy william wolfgang yuki yusuf zoe
  александр алексеи анна андреи дмитрии елена иван ирина мария михаил наталья ольга сергеи татьяна владимир`.split(
    /\s+/,
  ),
);

/** The commonest Chinese, Japanese and Korean family names, followed by a given name. */
const EAST_ASIAN_NAME = new RegExp(
  '^([王李张張刘劉陈陳杨楊赵趙吴吳徐孙孫胡朱何郭罗梁宋郑谢韩唐冯周黄]\\p{sc=Han}{1,2}|[김이박최정강조윤장]\\p{sc=Hangul}{2}|' +
    '(佐藤|鈴木|高橋|田中|伊藤|渡辺|山本|中村|小林|加藤|吉田|山田)\\s?\\p{L}{1,3})$',
  'u',
);
const TITLED_NAME = /(?<!\p{L})(Mr|Mrs|Ms|Miss|Dr|Prof|Herr|Frau|Mme|Sra?)\.? \p{Lu}\p{Ll}/u;

const COMPANY_WORD = new RegExp(
  '\\b(inc|llc|llp|ltd|limited|plc|corp|corporation|co|company|gmbh|ag|kg|s\\.?a|sarl|sas|srl|spa|b\\.?v|oy|ab|pty|' +
    'group|holdings?|industries|partners|systems|solutions|labs|technologies|logistics|bank|trading|foods)\\b|&|公司|会社|ооо',
  'i',
);

function isGivenName(word: string): boolean {
  return GIVEN_NAMES.has(withoutAccents(word.toLowerCase()));
}

/** Whether a text reads as a person's name, such as `Maria Garcia`, `GARCIA, Maria` or `maria.garcia`. */
export function isPersonName(text: string): boolean {
  if (!/^[\p{L}\p{M}'’., -]{2,60}$/u.test(text) || isCompanyName(text)) return false;
  const words = text.split(/[., -]+/).filter(Boolean);
  if (words.length > 5) return false;
  const given = text.includes(',') ? words : words.slice(0, 1);
  return given.some(isGivenName) || TITLED_NAME.test(text) || EAST_ASIAN_NAME.test(text);
}

export function isCompanyName(text: string): boolean {
  return COMPANY_WORD.test(text);
}

/** Whether a longer text names a person somewhere, as "Called Maria Garcia about her claim" does. */
export function mentionsPerson(text: string): boolean {
  const beforeCapitals = text.match(/\p{Lu}\p{Ll}+(?= \p{Lu}\p{Ll})/gu) ?? [];
  return TITLED_NAME.test(text) || beforeCapitals.some(isGivenName);
}
