import { serve } from '../../engines/process/serve.ts';
import type { Chart } from './chart.ts';

await serve(async (chart: Chart) => {
  // The libraries are loaded inside the request, so that its time limit covers that too.
  const { drawPng } = await import('./draw-png.ts');
  return (await drawPng(chart))?.toString('base64');
});
