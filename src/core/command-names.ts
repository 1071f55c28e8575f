/**
 * The names of the app's two slash commands. Remedies in every layer quote them, so they are held here for the whole
 * process. They are set once the settings have been read: use them inside a function, never in a module's constant.
 */
export const commandNames = { ask: '/ask', admin: '/ask-admin' };
