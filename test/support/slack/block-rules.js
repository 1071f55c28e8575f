import stringWidth from 'string-width';
import { z } from 'zod';

const text = (max) => z.string().min(1).max(max);
const plain = (max) =>
  z.strictObject({ type: z.literal('plain_text'), text: text(max), emoji: z.boolean().optional() });
const mrkdwn = (max) =>
  z.strictObject({ type: z.literal('mrkdwn'), text: text(max), verbatim: z.boolean().optional() });
const either = (max) => z.union([plain(max), mrkdwn(max)]);
const typed = (type, shape) => z.strictObject({ type: z.literal(type), ...shape });
const block = (type, shape) => typed(type, { block_id: text(255).optional(), ...shape });

const run = typed('text', {
  text: z.string().min(1),
  style: z.partialRecord(z.enum(['bold', 'italic', 'strike', 'code']), z.boolean()).optional(),
});
const inline = z.discriminatedUnion('type', [
  run,
  typed('user', { user_id: text(30) }),
  typed('channel', { channel_id: text(30) }),
  typed('link', { url: z.url(), text: z.string().min(1).optional() }),
]);
const richSection = typed('rich_text_section', { elements: z.array(inline).min(1) });
const richText = block('rich_text', {
  elements: z
    .array(
      z.discriminatedUnion('type', [
        richSection,
        typed('rich_text_list', { style: z.enum(['bullet', 'ordered']), elements: z.array(richSection).min(1) }),
        typed('rich_text_preformatted', { elements: z.array(run).min(1), language: z.string().optional() }),
      ]),
    )
    .min(1),
});
const cell = z.union([
  typed('raw_text', { text: z.string().min(1) }),
  typed('raw_number', { value: z.number(), text: z.string().min(1) }),
  richText,
]);
const columnSetting = z.strictObject({
  align: z.enum(['left', 'center', 'right']).optional(),
  is_wrapped: z.boolean().optional(),
});
const button = typed('button', {
  action_id: text(255),
  text: plain(75),
  value: text(2000).optional(),
  style: z.enum(['primary', 'danger']).optional(),
  confirm: z.strictObject({ title: plain(100), text: plain(300), confirm: plain(30), deny: plain(30) }).optional(),
});
const thumb = z.strictObject({ text: plain(75), value: text(2000), accessibility_label: text(75).optional() });
const thumbs = typed('feedback_buttons', { action_id: text(255), positive_button: thumb, negative_button: thumb });

const areUnique = (values) => new Set(values).size === values.length;

const option = z.strictObject({ text: plain(75), value: text(75) });
const choice = (type, max) =>
  typed(type, { action_id: text(255), options: z.array(option).min(1).max(max), initial_option: option.optional() });
const input = block('input', {
  hint: plain(2000).optional(),
  label: plain(2000),
  optional: z.boolean().optional(),
  element: z.union([
    typed('plain_text_input', {
      action_id: text(255),
      multiline: z.boolean().optional(),
      max_length: z.int().min(1).max(3000),
      initial_value: z.string().optional(),
    }).refine(({ initial_value = '', max_length }) => initial_value.length <= max_length, 'initial value too long'),
    choice('static_select', 100),
    choice('radio_buttons', 10),
    typed('timepicker', { action_id: text(255), initial_time: z.iso.time({ precision: -1 }).optional() }),
  ]),
});
const series = z.strictObject({
  name: text(20),
  data: z
    .array(z.strictObject({ label: text(20), value: z.number() }))
    .min(1)
    .max(20),
});
const pie = typed('pie', {
  segments: z
    .array(z.strictObject({ label: text(20), value: z.number().positive() }))
    .min(1)
    .max(12),
});
const chart = block('data_visualization', {
  title: text(50),
  chart: z
    .strictObject({
      type: z.enum(['bar', 'line', 'area']),
      series: z.array(series).min(1).max(12),
      axis_config: z.strictObject({
        categories: z.array(text(20)),
        x_label: text(50).optional(),
        y_label: text(50).optional(),
      }),
    })
    .refine((one) => areUnique(one.series.map(({ name }) => name)), 'series names repeat')
    .refine(
      (one) =>
        one.series.every(({ data }) => String(data.map(({ label }) => label)) === String(one.axis_config.categories)),
      'a series needs one number for each category',
    )
    .or(pie),
});

// Only the blocks that the bot sends. Any other is refused until its limits are written here.
const anywhere = [
  richText,
  block('section', { text: either(3000) }),
  block('header', { text: plain(150) }),
  block('divider', {}),
  block('context', { elements: z.array(either(3000)).min(1).max(10) }),
  block('actions', { elements: z.array(button).min(1).max(25) }).refine(
    ({ elements }) => areUnique(elements.map(({ action_id }) => action_id)),
    'action ids repeat',
  ),
];
const blocksOf = (max, ...others) => z.array(z.discriminatedUnion('type', [...anywhere, ...others])).max(max);
const count = (blocks, wanted) => blocks.filter(({ type }) => type === wanted).length;

const blocksSchema = blocksOf(
  50,
  chart,
  block('context_actions', { elements: z.array(thumbs).min(1).max(5) }),
  block('container', {
    title: plain(150),
    child_blocks: z.array(richText).min(1).max(10),
    is_collapsible: z.boolean().optional(),
    default_collapsed: z.boolean().optional(),
  }),
  block('data_table', {
    caption: z.string().min(1),
    page_size: z.int().min(1).max(100).optional(),
    rows: z.array(z.array(cell).min(1).max(20)).min(2).max(101),
  })
    .refine(({ rows }) => rows[0].every(({ type }) => type !== 'rich_text'), 'a header cannot be rich text')
    .refine(({ rows }) => rows.every((row) => row.length === rows[0].length), 'rows differ in length'),
  block('table', {
    rows: z.array(z.array(cell).min(1).max(20)).min(1).max(100),
    column_settings: z.array(columnSetting).max(20).optional(),
  })
    .refine(({ rows }) => textsIn(rows).join('').length <= 10_000, 'cells hold over 10,000 characters')
    .refine(({ rows }) => rows.every((row) => row.length === rows[0].length), 'rows differ in length'),
)
  .refine((blocks) => count(blocks, 'table') <= 1, 'only_one_table_allowed')
  .refine((blocks) => count(blocks, 'data_visualization') <= 2, 'more than two charts');

const viewSchema = z.discriminatedUnion('type', [
  typed('home', { blocks: blocksOf(100) }),
  typed('modal', {
    callback_id: text(255).optional(),
    private_metadata: text(3000).optional(),
    title: plain(24),
    submit: plain(24).optional(),
    close: plain(24).optional(),
    blocks: blocksOf(100, input),
  }).refine(({ submit, blocks }) => submit || count(blocks, 'input') === 0, 'inputs need a submit button'),
]);

/** Every object within a value, outermost first. */
export function nodesIn(value) {
  if (value === null || typeof value !== 'object') return [];
  return [...(Array.isArray(value) ? [] : [value]), ...Object.values(value).flatMap(nodesIn)];
}

const textsIn = (value) => nodesIn(value).flatMap((node) => (typeof node.text === 'string' ? [node.text] : []));

/** What a reader sees of a message: its blocks, or its text when it has none. */
export function visibleText({ text, blocks }) {
  if (!blocks?.length) return text ?? '';
  return nodesIn(blocks)
    .flatMap((node) => {
      if (node.type === 'user') return `<@${node.user_id}>`;
      if (node.type === 'channel') return `<#${node.channel_id}>`;
      return typeof node.text === 'string' ? node.text : [];
    })
    .join('\n');
}

/** What a reader sees of a button's label. Slack accepts 75 characters, and shows about 30 narrow ones. */
export function shownLabel({ text: { text } }) {
  const characters = [...text];
  while (stringWidth(characters.join('')) > 30) characters.pop();
  return characters.join('');
}

/** The cells of each of a message's tables, header first. */
export function tablesIn({ blocks = [] }) {
  const tables = blocks.filter(({ type }) => type === 'table' || type === 'data_table');
  return tables.map(({ rows }) => rows.map((row) => row.map((one) => textsIn(one).join(''))));
}

export const tableIn = (message) => tablesIn(message)[0];

/** Whatever Slack would turn into a mention or a link. */
export function liveTokens({ text = '', blocks = [], parse }) {
  const tokens = (markup) => markup.match(/<[^<>]+>/g) ?? [];
  const urls = (markup) => markup.match(/https?:\/\/\S+/g) ?? [];
  const bare = (markup) => [...(markup.match(/(?<!<)[@#]\w+/g) ?? []), ...urls(markup)];
  return [
    ...tokens(text),
    ...(parse === 'none' ? [] : urls(text)),
    ...nodesIn(blocks).flatMap((node) => {
      if (node.type === 'user') return [`<@${node.user_id}>`];
      return node.type === 'mrkdwn' ? [...tokens(node.text), ...(node.verbatim ? [] : bare(node.text))] : [];
    }),
  ];
}

/** Slack's refusal of a message, or undefined if it is within the limits. */
export function refusalOf({ text = '', blocks = [] }, maxTextBytes = 4000) {
  if (!text && blocks.length === 0) return { error: 'no_text' };
  // Slack's reference says characters, but it counts bytes of UTF-8.
  if (Buffer.byteLength(text) > maxTextBytes) return { error: 'msg_too_long' };
  const { error } = blocksSchema.safeParse(blocks);
  if (error) return { error: 'invalid_blocks', errors: pointers(error) };
  // Undocumented; reported near this size.
  if (textsIn(blocks).join('').length > 13_200) return { error: 'msg_blocks_too_long' };
}

/** The same for a view, which must be of this type. */
export function viewRefusalOf(view, type) {
  if (Buffer.byteLength(JSON.stringify(view)) > 250_000) return { error: 'view_too_large' };
  const { error } = viewSchema.safeParse(view);
  if (error || view.type !== type) return { error: 'invalid_arguments', errors: error && pointers(error) };
}

const pointers = ({ issues }) => issues.map(({ message, path }) => `${message} /${path.join('/')}`);
