const ENTITIES: Record<string, string> = { '&lt;': '<', '&gt;': '>', '&amp;': '&' };

/** Turns Slack's markup back into what the person typed. Mentions of the bot itself are dropped. */
export function decodeText(text: string, botUserId?: string): string {
  return (
    text
      .replace(/<([^<>]+)>/g, (_, token: string) => decodeToken(token, botUserId))
      // Entities are decoded in one pass, after the tokens, so that a typed "&lt;" or "<@U1>" stays as typed.
      .replace(/&(?:lt|gt|amp);/g, (entity) => ENTITIES[entity] ?? entity)
      // Slack's composer curls quotes and pads mentions with no-break spaces; stored values rarely have either.
      .replace(/[‘’]/g, "'")
      .replace(/[“”]/g, '"')
      .replaceAll('\u00a0', ' ')
      .trim()
  );
}

export function asksForHelp(text: string): boolean {
  return /^(help)?$/i.test(text);
}

/** Whom Slack's markup mentions: the ids of people and of groups, and `here`, `channel` and `everyone`. */
export function addressesIn(text: string): string[] {
  const mentions = text.matchAll(/<(?:@|!subteam\^|!(?=here|channel|everyone))(\w+)(?:\|[^<>]*)?>/g);
  return Array.from(mentions, ([, address = '']) => address);
}

/** Puts the id of each person and user group in the place of its mention, since a name can change. */
export function withIdsForMentions(text: string): string {
  return text.replace(/<(?:@|!subteam\^)(\w+)(?:\|[^<>]*)?>/g, '$1');
}

const ACKNOWLEDGING_WORDS = new Set(
  `thanks thank you thx ty cheers so very much a lot many ok okay got it great good nice cool perfect awesome wow lol
  makes sense that's helpful interesting danke merci gracias obrigado obrigada grazie`.split(/\s+/),
);

/** Whether a text holds nothing but thanks, praise or emoji, such as "Great, thanks!". */
export function isAcknowledgement(text: string): boolean {
  const words = text.replace(/:[\w+'-]+:/g, ' ').match(/[\p{L}\p{N}']+/gu) ?? [];
  return words.every((word) => ACKNOWLEDGING_WORDS.has(word.toLowerCase()));
}

function decodeToken(token: string, botUserId: string | undefined): string {
  const [target = '', ...rest] = token.split('|');
  const label = rest.join('|');
  const name = target.slice(1);
  switch (target[0]) {
    case '@':
      return name === botUserId ? '' : `@${label || name}`;
    case '#':
      return `#${label || name}`;
    case '!':
      return name.includes('^') ? label || name : `@${name}`;
    default:
      return label || target.replace(/^(?:mailto|tel):/, '');
  }
}
