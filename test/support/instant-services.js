import { once } from 'node:events';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';

/**
 * Slack over Socket Mode and a model, for timing. They check nothing and keep nothing, so that the bot is what is
 * measured. `reply` gives the model's text, or a promise of it, for the last message of a prompt.
 */
export async function startInstantServices(reply) {
  /** By the number that ends each question. */
  const open = new Map();
  const acks = new Map();
  let serial = 0;
  let uploads = 0;

  const numberIn = (text) => Number(/ref(\d+)/.exec(text)?.[1]);
  const routes = {
    'auth.test': () => ({ team_id: 'T0', user_id: 'U0BOT', bot_id: 'B0', url: 'https://team.example/' }),
    'apps.connections.open': () => ({ url: base.replace('http', 'ws') }),
    'users.info': () => ({ user: { team_id: 'T0' } }),
    'conversations.info': () => ({ channel: { is_private: false, is_member: true } }),
    'chat.postMessage': (body) => shown(body),
    'chat.update': (body) => shown(body),
    'files.getUploadURLExternal': () => ({ file_id: `F${++uploads}`, upload_url: `${base}/upload` }),
    async completions(body) {
      const content = await reply(JSON.parse(body).messages.at(-1).content);
      const usage = { prompt_tokens: 1000, completion_tokens: 40 };
      return { choices: [{ finish_reason: 'stop', message: { role: 'assistant', content } }], usage };
    },
  };

  function shown(body) {
    if (!body.includes('Working')) open.get(numberIn(body))?.(new URLSearchParams(body).get('blocks') ?? '');
    return { ts: `1800000000.${++serial}` };
  }

  const server = createServer((request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', async () => {
      const result = await routes[request.url.split('/').at(-1)]?.(Buffer.concat(chunks).toString());
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ ok: true, ...result }));
    });
  });
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
  const base = `http://127.0.0.1:${server.address().port}`;
  let socket;
  new WebSocketServer({ server }).on('connection', (opened) => {
    socket = opened.on('error', () => {}).on('message', (data) => acks.get(JSON.parse(data).envelope_id)?.resolve());
    socket.on('close', () => acks.forEach(({ reject }) => void reject(new Error('The bot dropped its socket'))));
    socket.send('{"type":"hello"}');
  });

  function send(type, payload) {
    const envelope_id = String(++serial);
    const start = performance.now();
    socket.send(JSON.stringify({ envelope_id, type, payload: { team_id: 'T0', trigger_id: envelope_id, ...payload } }));
    return new Promise((resolve, reject) => acks.set(envelope_id, { resolve, reject })).then(() => {
      acks.delete(envelope_id);
      return performance.now() - start;
    });
  }

  return {
    env: {
      SLACK_API_URL: `${base}/api/`,
      SLACK_BOT_TOKEN: 'xoxb-instant',
      SLACK_APP_TOKEN: 'xapp-instant',
      OPENAI_BASE_URL: `${base}/v1`,
      ASKROWS_MODEL: 'instant',
    },
    uploads: () => uploads,

    /** Types /ask, as one of 499 people. Resolves once the answer shows, with its blocks as JSON. */
    async ask(text, channel) {
      const number = ++serial;
      const start = performance.now();
      const answered = new Promise((resolve) => open.set(number, resolve)).then((message) => {
        open.delete(number);
        return { message, answerMs: performance.now() - start };
      });
      const command = {
        command: '/ask',
        text: `${text} ref${number}`,
        user_id: `U${number % 499}`,
        channel_id: channel,
      };
      return { ackMs: await send('slash_commands', command), ...(await answered) };
    },

    thumbsUp(message, channel) {
      const blocks = JSON.parse(message);
      const { action_id, positive_button } = blocks
        .flatMap(({ elements = [] }) => elements)
        .find((one) => one.positive_button);
      const actions = [{ type: 'feedback_buttons', action_id, ...positive_button }];
      return send('interactive', {
        type: 'block_actions',
        team: { id: 'T0' },
        user: { id: 'U1' },
        channel: { id: channel },
        actions,
      });
    },

    close() {
      socket?.terminate();
      server.close().closeAllConnections();
    },
  };
}
