import { ASKROWS } from './actor.ts';
import type { Deed } from './audit.ts';
import type { Binding } from './bindings.ts';
import type { Reviewed } from './review.ts';
import type { Store } from './store.ts';

/** The same store, with each change that a person can make written to the audit trail, and flushed. */
export function audited(store: Store): Store {
  const { bindings, visibility, options, notes, examples, review, recalls, votes, schedules } = store;

  /** `describe` gives no deed for a call that changed nothing. `subject` finds the database, while it still can. */
  function noting<Args extends unknown[], Result>(
    change: (...args: Args) => Promise<Result>,
    describe: NoInfer<(result: Result, ...args: Args) => Deed | Deed[] | false | undefined>,
    subject?: NoInfer<(first: Args[0]) => Promise<{ database: string } | undefined>>,
  ) {
    return async (...args: Args) => {
      const database = (await subject?.(args[0]))?.database;
      const result = await change(...args);
      for (const deed of [describe(result, ...args) || []].flat()) await store.audit.add({ database, ...deed });
      await store.flush();
      return result;
    };
  }

  const bound = ({ channelId, database, ...rest }: Binding) => deed('bind', rest, { channelId, database });
  const reviewed = (action: string, { id, database, question, sql }: Reviewed, more?: object) =>
    deed(action, { id, question, sql, ...more }, { database });

  return {
    ...store,
    bindings: {
      ...bindings,
      bind: noting(bindings.bind, bound),
      set: noting(bindings.set, (binding) => binding && bound(binding)),
      unbind: noting(bindings.unbind, (was, channelId) => was && deed('unbind', '', { channelId }), bindings.find),
    },
    visibility: {
      ...visibility,
      // Rules that come with a schema follow from a change to it, whoever was asking at the time.
      set: noting(visibility.set, (_, database, rules, known) =>
        rules.map(({ table, column, visible }) =>
          deed(visible ? 'show' : 'hide', column === null ? table : `${table}.${column}`, {
            database,
            ...(known && ASKROWS),
          }),
        ),
      ),
    },
    options: { ...options, set: noting(options.set, (_, database, chosen) => deed('set', chosen, { database })) },
    notes: {
      ...notes,
      add: noting(notes.add, (id, database, content) => deed('add-note', { id, ...content }, { database })),
      remove: noting(notes.remove, (was, database, id) => was && deed('remove-note', { id }, { database })),
      replaceImported: noting(notes.replaceImported, (_, database, { length }) =>
        deed('import-notes', { count: length }, { database }),
      ),
    },
    examples: {
      ...examples,
      import: noting(examples.import, ({ added }, database, { length }) =>
        deed('import-examples', { count: length, added }, { database }),
      ),
    },
    review: {
      ...review,
      verify: noting(review.verify, (_, example) => reviewed('verify-example', example)),
      retire: noting(review.retire, (_, example) => reviewed('retire-example', example)),
      edit: noting(review.edit, (_, example, changed) => reviewed('edit-example', example, { changed })),
    },
    recalls: {
      ...recalls,
      recall: noting(
        recalls.recall,
        (was, { questionId, comment, right }) => was && deed('recall', { comment, sql: right?.sql }, { questionId }),
      ),
      markRelated: noting(recalls.markRelated, (count, questionId) => deed('mark', { count }, { questionId })),
    },
    votes: {
      ...votes,
      cast: noting(
        votes.cast,
        (tally, { questionId, direction, userId }) => tally && deed('vote', direction, { questionId, who: userId }),
      ),
      explain: noting(votes.explain, (was, { questionId }, form) => was && deed('object', form, { questionId })),
    },
    schedules: {
      ...schedules,
      add: noting(schedules.add, (_, { id, question, recurrence, channelId, database }) =>
        deed('add-schedule', { id, question, ...recurrence }, { channelId, database }),
      ),
      pause: noting(
        schedules.pause,
        (_, id, fault) => deed('pause-schedule', { id }, fault ? ASKROWS : {}),
        schedules.find,
      ),
      resume: noting(schedules.resume, (_, id) => deed('resume-schedule', { id }), schedules.find),
      remove: noting(schedules.remove, (_, id) => deed('delete-schedule', { id }), schedules.find),
    },
  };
}

function deed(action: string, detail: string | object, where?: Omit<Deed, 'action' | 'detail'>): Deed {
  return { action, detail: typeof detail === 'string' ? detail : JSON.stringify(detail), ...where };
}
