import { createHmac, randomUUID } from 'node:crypto';
import { WebSocketServer } from 'ws';

// Slack allows 3 s. A busy test machine needs more, so slowness is tested by holding calls, not by the clock.
const ACK_WAIT_MS = 15_000;

/** `send` resolves to `{ acked, reply }`, as it does for HTTP. Without a socket, nothing is acked. */
export function socketTransport(server, ackWaitMs = ACK_WAIT_MS) {
  const sockets = new WebSocketServer({ server });
  const waiting = new Map();
  let connections = 0;
  sockets.on('connection', (socket, { url }) => {
    socket.on('error', () => socket.terminate());
    // Without a ticket, a socket is no app's, and gets no events.
    if (!url.includes('ticket=')) return sockets.clients.delete(socket) && socket.close();
    connections++;
    socket.on('message', (data) => {
      const { envelope_id, payload } = JSON.parse(data);
      waiting.get(envelope_id)?.({ acked: true, reply: payload });
    });
    socket.send(JSON.stringify({ type: 'hello', num_connections: sockets.clients.size }));
  });
  const newest = () => [...sockets.clients].at(-1);
  return {
    connections: () => connections,
    isOpen: () => sockets.clients.size > 0,
    async send(type, payload, retry = 0) {
      if (!newest()) return { acked: false };
      const envelope_id = randomUUID();
      const extra = type === 'events_api' ? { retry_attempt: retry, retry_reason: retry ? 'timeout' : '' } : {};
      return new Promise((resolve) => {
        waiting.set(envelope_id, resolve);
        setTimeout(resolve, ackWaitMs, { acked: false }).unref();
        newest().send(
          JSON.stringify({ envelope_id, type, payload, accepts_response_payload: type !== 'events_api', ...extra }),
        );
      });
    },
    refresh() {
      newest().send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
    },
    drop() {
      for (const socket of sockets.clients) socket.terminate();
    },
  };
}

export function httpTransport(port, signingSecret) {
  return {
    async send(type, payload, retry = 0) {
      const isEvent = type === 'events_api';
      const form = type === 'interactive' ? { payload: JSON.stringify(payload) } : payload;
      const body = isEvent ? JSON.stringify(payload) : new URLSearchParams(form).toString();
      const timestamp = String(Math.floor(Date.now() / 1000));
      const response = await fetch(`http://127.0.0.1:${port}/slack/events`, {
        method: 'POST',
        body,
        signal: AbortSignal.timeout(ACK_WAIT_MS),
        headers: {
          'content-type': isEvent ? 'application/json' : 'application/x-www-form-urlencoded',
          'x-slack-request-timestamp': timestamp,
          'x-slack-signature': `v0=${createHmac('sha256', signingSecret).update(`v0:${timestamp}:${body}`).digest('hex')}`,
          ...(retry ? { 'x-slack-retry-num': String(retry), 'x-slack-retry-reason': 'http_timeout' } : {}),
        },
      });
      const text = await response.text();
      const isJson = response.headers.get('content-type')?.includes('json');
      return { acked: response.ok, reply: isJson ? JSON.parse(text) : { text } };
    },
  };
}
