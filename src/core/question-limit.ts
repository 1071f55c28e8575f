/** Far more than a person types, and little enough to leave a prompt room for the database. */
export const MAX_QUESTION_CHARS = 1000;
