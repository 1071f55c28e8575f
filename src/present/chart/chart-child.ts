import { serve } from '../../engines/process/serve.ts';
import type { Chart } from './chart.ts';

await serve(async (chart: Chart) => {
  // Loaded inside the request, so that the time limit covers it.
  const { drawPng } = await import('./draw-png.ts');
  return (await drawPng(chart))?.toString('base64');
});
