import { remembered } from '../core/remembered.ts';
import type { Dimension, Entity, SemanticModel } from './definitions.ts';
import { LINK } from './language/references.ts';

/** A join from one model's entity to the model in which that entity is unique. A row so meets at most one row. */
export interface Hop {
  from: Entity;
  to: Entity;
  model: SemanticModel;
}

/** A dimension or an entity, as it is reached from a metric's own model. */
export interface Field {
  /** Its whole name, such as `subscription__plan__tier`. */
  name: string;
  hops: Hop[];
  model: SemanticModel;
  sql: string;
  /** Undefined for an entity. */
  dimension?: Dimension;
}

/** As in MetricFlow. Longer paths are many, and seldom mean what their asker thinks. */
const MAX_HOPS = 2;

/** Finds the fields that each model can reach without repeating any of its rows. */
export class Reach {
  readonly #uniqueIn = new Map<string, { model: SemanticModel; to: Entity }[]>();

  constructor(models: SemanticModel[]) {
    for (const model of models) {
      const keepsHistory = model.dimensions.filter(({ validity }) => validity).length === 2;
      for (const to of model.entities) {
        if (to.kind === 'foreign' || (to.kind === 'natural' && !keepsHistory)) continue;
        this.#uniqueIn.set(to.name, [...(this.#uniqueIn.get(to.name) ?? []), { model, to }]);
      }
    }
  }

  /** Every field that a model can reach, the nearest first. */
  readonly from = remembered((start: SemanticModel): Field[] => {
    const prefixes = [start.prefix ?? [], start.entities.flatMap(({ kind, name }) => (kind === 'foreign' ? [] : name))];
    return [
      ...start.entities.map(({ name, sql }) => ({ name, hops: [], model: start, sql })),
      ...prefixes.flat().flatMap((prefix) => fieldsOf(start, [prefix], [])),
      ...this.pathsFrom(start).flatMap((hops) => {
        const last = hops.at(-1);
        return last
          ? fieldsOf(
              last.model,
              hops.map(({ from }) => from.name),
              hops,
            )
          : [];
      }),
    ];
  }, new WeakMap());

  /** Every chain of joins from a model, the shortest first. The very first is empty. */
  readonly pathsFrom = remembered((start: SemanticModel): Hop[][] => {
    const paths: Hop[][] = [[]];
    for (const path of paths) {
      if (path.length < MAX_HOPS) paths.push(...this.#hopsAfter(start, path).map((hop) => [...path, hop]));
    }
    return paths;
  }, new WeakMap());

  /**
   * The fields that a name may mean. A name may leave out the start of its path, as `plan__tier` does, but never its
   * own entity: a bare `status` could be any table's.
   */
  named(start: SemanticModel, name: string): Field[] {
    return this.#byEnding(start).get(name) ?? [];
  }

  readonly #byEnding = remembered((start: SemanticModel) => {
    const index = new Map<string, Field[]>();
    for (const field of this.from(start)) {
      for (const name of namesOf(field)) index.set(name, [...(index.get(name) ?? []), field]);
    }
    return index;
  }, new WeakMap());

  #hopsAfter(start: SemanticModel, path: Hop[]): Hop[] {
    const passed = [start, ...path.map(({ model }) => model)];
    const entities = passed.at(-1)?.entities.filter(({ name }) => !path.some(({ from }) => from.name === name)) ?? [];
    return entities.flatMap((from) =>
      (this.#uniqueIn.get(from.name) ?? []).flatMap((target) =>
        passed.includes(target.model) ? [] : { from, ...target },
      ),
    );
  }
}

/** The names by which a field may be called, the shortest first. */
export function namesOf({ name, dimension }: Field): string[] {
  const parts = name.split(LINK);
  return parts.map((_, at) => parts.slice(-at - 1).join(LINK)).slice(dimension ? 1 : 0);
}

/** Of the fields that a name may mean, those with the shortest name and then the fewest joins. */
export function nearest(fields: Field[]): Field[] {
  const distance = ({ name, hops }: Field) => name.split(LINK).length * (MAX_HOPS + 1) + hops.length;
  const least = Math.min(...fields.map(distance));
  return fields.filter((field) => distance(field) === least);
}

function fieldsOf(model: SemanticModel, links: string[], hops: Hop[]): Field[] {
  const field = ({ name, sql }: Dimension | Entity) => ({ name: [...links, name].join(LINK), hops, model, sql });
  return [
    ...model.dimensions.map((dimension) => ({ ...field(dimension), dimension })),
    ...model.entities.filter(({ name }) => !links.includes(name)).map(field),
  ];
}
