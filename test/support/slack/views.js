import { viewRefusalOf } from './block-rules.js';

/** Each person's Home tab and open modal. */
export function createViews({ nextId, users }) {
  const homes = new Map();
  const modals = new Map();
  const triggers = new Map();

  return {
    homes,
    modals,
    /** A trigger id, which opens one modal for this person. */
    trigger(user) {
      const id = nextId('trigger');
      triggers.set(id, user);
      return id;
    },
    methods: {
      'views.publish'({ user_id: user, view }) {
        const refusal = users.has(user) ? viewRefusalOf(view, 'home') : { error: 'user_not_found' };
        return refusal ?? { view: homes.set(user, { ...view, id: nextId('V') }).get(user) };
      },
      'views.update'({ view_id: id, view }) {
        const [user] = [...modals].find(([, open]) => open.id === id) ?? [];
        if (!user) return { error: 'not_found' };
        return viewRefusalOf(view, 'modal') ?? { view: modals.set(user, { ...view, id }).get(user) };
      },
      'views.open'({ trigger_id: trigger, view }) {
        const user = triggers.get(trigger);
        if (!triggers.delete(trigger)) return { error: 'exchanged_trigger_id' };
        return viewRefusalOf(view, 'modal') ?? { view: modals.set(user, { ...view, id: nextId('V') }).get(user) };
      },
    },
  };
}
