/** The three steps of an upload. */
export function createFiles({ nextId, lacks, cannotPost, messages, uploadUrl }) {
  const pending = new Map();
  const shared = [];

  return {
    /** Each has its `filename`, `bytes`, `thread_ts` and `alt_txt`. */
    filesIn: (channel) => shared.filter((file) => file.channel === channel),
    receiveBytes(id, bytes) {
      const file = pending.get(id);
      if (Number(file?.length) !== bytes.length) return { error: 'invalid_arguments' };
      file.bytes = bytes;
      return {};
    },
    methods: {
      'files.getUploadURLExternal'(args) {
        const id = nextId('F');
        pending.set(id, args);
        return lacks('files:write') ?? { file_id: id, upload_url: uploadUrl(id) };
      },
      'files.completeUploadExternal'({ files, channel_id: channel, thread_ts }) {
        const refusal = lacks('files:write') ?? cannotPost(channel);
        if (refusal) return refusal;
        const isReply = messages.some((one) => one.channel === channel && one.ts === thread_ts && one.thread_ts);
        if (isReply || !files.every(({ id }) => pending.get(id)?.bytes)) return { error: 'invalid_arguments' };
        for (const file of files) {
          shared.push({ ...pending.get(file.id), ...file, channel, thread_ts });
          pending.delete(file.id);
        }
        return { files };
      },
    },
  };
}
