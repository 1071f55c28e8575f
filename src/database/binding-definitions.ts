import type { Calendar } from '../core/calendar.ts';
import { MetricSet } from '../metrics/metric-set.ts';
import { withOwnMetrics } from '../metrics/read/read-own.ts';
import { SemanticLayer } from '../metrics/semantic-layer.ts';
import type { Schema } from '../sql/schema.ts';
import type { StoredDefinitions } from '../store/settings/definitions.ts';
import type { NoteContent } from '../store/settings/notes.ts';
import type { VisibleSchema } from './hiding/visible-schema.ts';
import { withLinks } from './overlay-notes.ts';
import { entityLinks, type StatedLink } from './rules/links.ts';
import { StandingRules } from './rules/standing-rules.ts';

/** All that admins have told a database, as the store has it. */
export interface Taught extends StoredDefinitions {
  notes: NoteContent[];
}

/** The definitions that hold by construction, and not by a model's good will, as one view can use them. */
export interface BindingDefinitions {
  metrics: MetricSet;
  rules: StandingRules;
}

/** The whole schema, with every link that the database, dbt or an admin has stated among its foreign keys. */
export function linkedSchema(full: Schema, taught: Taught): Schema {
  return withLinks(full, statedLinks(full, taught));
}

function statedLinks(full: Schema, { notes, dbt }: Taught): StatedLink[] {
  return [...notes.filter((note) => note.kind === 'join'), ...entityLinks(dbt, full)];
}

export function bindingDefinitions(
  taught: Taught,
  full: Schema,
  visible: VisibleSchema,
  calendar: Calendar,
): BindingDefinitions {
  const linked = linkedSchema(full, taught);
  // A metric whose table has gone is left out. Its queries then fail, and the list of metrics says why.
  const { definitions } = withOwnMetrics(taught.dbt, taught.own, linked);
  const screened = (text: string | undefined) => (text && visible.hiddenNameIn(text) ? undefined : text);
  const metrics = definitions.metrics.map((metric) => ({
    ...metric,
    label: screened(metric.label),
    description: screened(metric.description),
  }));
  return {
    metrics: new MetricSet(new SemanticLayer({ ...definitions, metrics }, { visible: visible.schema, full }, calendar)),
    rules: new StandingRules(taught.rules, statedLinks(full, taught), linked, visible),
  };
}
