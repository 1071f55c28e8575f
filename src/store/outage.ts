import { z } from 'zod';

const outageSchema = z.object({
  /** When a try at the question first failed, in milliseconds since 1970. */
  since: z.number(),
  /** Whether the question's message says that it is delayed. */
  isShown: z.boolean(),
  /** What the model has said so far, so that the next try need not pay for it again. */
  replies: z.array(
    z.object({
      promptHash: z.string(),
      text: z.string(),
      chances: z.array(z.tuple([z.string(), z.number()])).optional(),
      promptTokens: z.number(),
      completionTokens: z.number(),
    }),
  ),
});

/** What a question keeps between its tries, while the model, its database or the store is away. */
export type Outage = z.infer<typeof outageSchema>;
export type SavedReply = Outage['replies'][number];

export function readOutage(json: string | null): Outage | null {
  return json === null ? null : outageSchema.parse(JSON.parse(json));
}
