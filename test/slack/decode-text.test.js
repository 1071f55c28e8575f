import { expect, test } from 'vitest';
import { decodeText } from '../../src/slack/decode-text.ts';

test.each([
  ['age &gt; 56 &amp;&amp; age &lt; 60', 'age > 56 && age < 60'],
  ['the text &amp;lt; as typed', 'the text &lt; as typed'],
  ['&lt;@U0BOT&gt; typed by hand', '<@U0BOT> typed by hand'],
  ['<@U0BOT>\u00a0how many?', 'how many?'],
  ['<@U0BOT|askrows> orders of <@W123|ana> and <@U456>', 'orders of @ana and @U456'],
  ['in <#C1|sales> or <#C2|>', 'in #sales or #C2'],
  ['<!here> <!subteam^S1|@finance> <!date^1^{date}|1 May>', '@here @finance 1 May'],
  [
    'count <http://users.id|users.id> at <https://a.example/?x=1&amp;y=2>',
    'count users.id at https://a.example/?x=1&y=2',
  ],
  ['<mailto:a@b.example|a@b.example> <mailto:c@d.example>', 'a@b.example c@d.example'],
  ['named “O’Brien”', 'named "O\'Brien"'],
  ['北京有多少客户？', '北京有多少客户？'],
])('%s was typed as %s', (sent, typed) => {
  expect(decodeText(sent, 'U0BOT')).toBe(typed);
});
