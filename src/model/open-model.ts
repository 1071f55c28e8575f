import type { EndpointSettings } from './endpoint/endpoint-model.ts';
import type { LocalSettings } from './local/local-model.ts';
import type { Model } from './model.ts';

export type ModelSettings = ({ kind: 'endpoint' } & EndpointSettings) | ({ kind: 'local' } & LocalSettings);

/** Each kind is imported only when chosen, because their packages are slow to load. */
export async function openModel(settings: ModelSettings, progress: (line: string) => void): Promise<Model> {
  if (settings.kind === 'endpoint') {
    const { EndpointModel } = await import('./endpoint/endpoint-model.ts');
    return new EndpointModel(settings);
  }
  const { openLocalModel } = await import('./local/local-model.ts');
  return openLocalModel(settings, progress);
}
