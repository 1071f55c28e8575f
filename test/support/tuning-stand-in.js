import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listenOnLoopback } from './free-port.js';

/**
 * The files and fine-tuning API on loopback, with a page for each item, newest first. Set on the result:
 * - `onCreate(body)`: may wait, and may give `{ status, error }` to refuse, or `'lost'` to start the job and hang up
 * - `keepsMetadata`, and `next`: what a job becomes when it is next fetched
 */
export async function startTuningStandIn() {
  const provider = { files: [], jobs: [], keepsMetadata: true, onCreate() {}, next: {} };
  const { files, jobs } = provider;

  async function route(request) {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const content = new Response(await buffer(request), { headers: request.headers });
    const page = (items) => {
      const rest = items
        .toReversed()
        .slice(items.toReversed().findIndex(({ id }) => id === searchParams.get('after')) + 1);
      return { data: rest.slice(0, 1), has_more: rest.length > 1 };
    };
    const job = jobs.find(({ id }) => pathname.split('/').includes(id));
    switch (`${request.method} ${pathname.replace(/job-\d+/, 'ID')}`) {
      case 'GET /v1/files':
        return page(files);
      case 'POST /v1/files': {
        const form = await content.formData();
        const file = {
          filename: form.get('file').name,
          purpose: form.get('purpose'),
          text: await form.get('file').text(),
        };
        files.push({ id: `file-${files.length + 1}`, status: 'processed', ...file });
        return files.at(-1);
      }
      case 'GET /v1/fine_tuning/jobs':
        return page(jobs);
      case 'POST /v1/fine_tuning/jobs': {
        const body = await content.json();
        const fault = await provider.onCreate(body);
        if (fault?.error) return { refusal: fault };
        const metadata = provider.keepsMetadata ? body.metadata : null;
        jobs.push({ ...body, metadata, id: `job-${jobs.length + 1}`, created_at: jobs.length, status: 'queued' });
        return fault ?? jobs.at(-1);
      }
      case 'GET /v1/fine_tuning/jobs/ID':
        return Object.assign(job, provider.next);
      case 'POST /v1/fine_tuning/jobs/ID/cancel':
        return Object.assign(job, { status: 'cancelled' });
      default:
        return { refusal: { status: 404, error: { message: 'No such route' } } };
    }
  }

  const server = createServer(async (request, response) => {
    const reply = await route(request);
    if (reply === 'lost') return response.destroy();
    response.writeHead(reply.refusal?.status ?? 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(reply.refusal ? { error: reply.refusal.error } : reply));
  });
  const { url, close } = await listenOnLoopback(server);
  return Object.assign(provider, {
    url: `${url}/v1`,
    close,
  });
}
