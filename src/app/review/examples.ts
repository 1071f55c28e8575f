import { checkQuestion } from '../../answer/prompter.ts';
import { findObstacle } from '../../answer/saved-query.ts';
import { UserError } from '../../core/errors.ts';
import type { Database } from '../../database/database.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { type Grant, grantOf, wholeDatabase } from '../../database/grant.ts';
import { exampleLine, readExampleLines } from '../../knowledge/examples/example-file.ts';
import { usableExample } from '../../knowledge/examples/usable-example.ts';
import type { Origin, Pair } from '../../store/examples/pairs.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import type { Store } from '../../store/store.ts';
import {
  type AppParts,
  type Member,
  type MemberParts,
  memberParts,
  type Principal,
  RefusedError,
  readableBy,
  requireAdmin,
  requireOperator,
  userIdOf,
} from '../access.ts';
import { distinct, openBindings } from '../grants.ts';
import { withReader } from '../readers.ts';
import { checkExamples } from './check-examples.ts';
import { tryCorrection } from './corrections.ts';

/** The most waiting examples that are read at once. */
const MAX_WAITING = 200;

/** Names an example. `database` is needed only for one that is not registered, which the terminal opens by its path. */
type ExampleRef = { id: string; database?: Database };
type Edit = { question: string; sql: string; isConfirmed: boolean };
export type PrivateExample = { id: string; database: string; reviewStatus: string };

/** All of a database's examples, checked against it as it is now. A verified one that `isOutdated` is not reused. */
export async function listExamples({ store }: AppParts, principal: Principal, database: Database) {
  requireOperator(principal);
  const view = await database.view(wholeDatabase(database));
  const listed: (Reviewed & { isOutdated: boolean })[] = [];
  for (const example of await store.review.all(view.name)) {
    const isReusable = example.level === 'verified' && example.status === 'active';
    const problem = await problemOf(view, example);
    listed.push({ ...example, problem, isOutdated: isReusable && (await isOutdated(store, database, example)) });
  }
  return listed;
}

/** Checks all of a database's examples, and returns those that wait for an admin. */
export async function reviewExamples({ store }: AppParts, principal: Principal, database: Database) {
  requireOperator(principal);
  while (await checkExamples(store, database));
  return store.review.waiting([database.name], MAX_WAITING);
}

/**
 * The examples that wait for an admin in Slack, where maintenance has checked them. For an example from a private
 * conversation that this admin is not in, only its id, database and status are given, and only if it has a fault.
 */
export async function reviewQueue(parts: MemberParts, admin: Member) {
  await requireAdmin(parts, admin);
  const { items, total } = await parts.store.review.waiting(parts.databases.names(), MAX_WAITING);
  if (total === 0) return { items: [], total };
  const mayRead = await readableBy(parts, admin.userId);
  const shown = items.flatMap((item): (Reviewed | PrivateExample)[] => {
    if (isReadable(item, mayRead)) return [{ ...item, objections: item.objections.filter(mayRead) }];
    const hasFault = item.status !== 'active' || item.problem !== null || item.conflict !== null;
    return hasFault ? [{ id: item.id, database: item.database, reviewStatus: reviewStatus(item) }] : [];
  });
  return { items: shown, total };
}

/** The examples whose id starts with `prefix`, in any database. */
export async function matchExamples({ store }: AppParts, principal: Principal, prefix: string): Promise<Reviewed[]> {
  requireOperator(principal);
  return store.review.find(prefix);
}

/** Reads an example for an admin who may judge it. Only the operator can bring back one that is retired. */
export async function readExample(parts: AppParts, principal: Principal, id: string): Promise<Reviewed> {
  const [[example], mayRead] = await Promise.all([
    parts.store.review.find(id),
    principal.kind === 'member' && readableBy(memberParts(parts), principal.userId),
    requireAdmin(parts, principal),
  ]);
  if (!example || (mayRead && example.status === 'retired')) throw new RefusedError({ kind: 'example-settled' });
  if (mayRead && !isReadable(example, mayRead)) throw new RefusedError({ kind: 'example-private' });
  return example;
}

/**
 * Takes an admin's word that an example is right today, in the channels that it came from. If it no longer runs, this
 * changes nothing and returns its problem.
 */
export async function verifyExample(parts: AppParts, principal: Principal, ref: ExampleRef) {
  const { store, databases } = parts;
  const example = await readExample(parts, principal, ref.id);
  const database = ref.database ?? databases.get(example.database);
  // The terminal checks afresh, because it may be used where no worker keeps the stored problem current.
  const problem =
    principal.kind === 'operator'
      ? await problemOf(await database.view(wholeDatabase(database)), example)
      : example.problem;
  if (problem !== null) return { problem };
  const bases = await Promise.all((await viewsOf(store, database, example)).map((view) => view.basis()));
  const basisIds = bases.map(({ id }) => id);
  await store.review.verify(example, userIdOf(principal), basisIds);
  return { problem: null };
}

/** Stops an example from teaching. An admin may retire one that they may not read. */
export async function retireExample(parts: AppParts, principal: Principal, id: string): Promise<void> {
  await requireAdmin(parts, principal);
  const [example] = await parts.store.review.find(id);
  if (!example) throw new RefusedError({ kind: 'example-settled' });
  await parts.store.review.retire(example);
}

/** Runs the edited example and returns its outcome. If `isConfirmed`, it then replaces the old one, as verified. */
export async function editExample(parts: AppParts, principal: Principal, ref: ExampleRef, edit: Edit) {
  const { question, sql, isConfirmed } = edit;
  const example = await readExample(parts, principal, ref.id);
  checkQuestion(question);
  const grants = await grantsOn(parts, principal, example.database);
  const database = ref.database ?? parts.databases.get(example.database);
  // An admin may be in several channels, each limited to other tables. It is enough that one of them allows the query.
  const outcome = await Promise.any(grants.map((grant) => tryCorrection(database, grant, sql))).catch(
    ({ errors }: AggregateError) => Promise.reject(errors.find((error) => !(error instanceof UserError)) ?? errors[0]),
  );
  if (isConfirmed)
    await parts.store.review.edit(example, { question, sql, basisId: outcome.basisId }, userIdOf(principal));
  return outcome;
}

/** Adds verified examples from JSON Lines. Those that an admin has retired stay retired, and are returned. */
export async function importExamples({ store }: AppParts, principal: Principal, database: Database, text: string) {
  requireOperator(principal);
  const view = await database.view(wholeDatabase(database));
  const read = await readExampleLines(text, view);
  const { id: basisId } = await view.basis();
  const pairs = read.map((pair) => ({ ...pair, basisId }));
  const { added } = await store.examples.import(view.name, pairs);
  const retired: Pair[] = [];
  for (const pair of pairs) if (await store.examples.isRetired(view.name, pair)) retired.push(pair);
  return { count: pairs.length, added, retired };
}

/** The examples that teach, as JSON Lines, the problems of those that no longer run, and the number of the others. */
export async function exportExamples({ store }: AppParts, principal: Principal, database: Database) {
  requireOperator(principal);
  const teaching = await store.examples.list(database.name);
  const { sound, problems } = await splitByProblem(database, teaching);
  const notTeaching = (await store.review.all(database.name)).length - teaching.length;
  return { lines: sound.map((example) => exampleLine(example)), problems, notTeaching };
}

/**
 * Finds the examples that still run. Of each other one, only its problem is returned, because its question or its SQL
 * may hold a value of a column that has since been hidden.
 */
export async function splitByProblem<Example extends Pair>(database: Database, examples: Example[]) {
  const view = await database.view(wholeDatabase(database));
  const sound: Example[] = [];
  const problems: string[] = [];
  for (const example of examples) {
    const problem = await problemOf(view, example);
    if (problem === null) sound.push(example);
    else problems.push(problem);
  }
  return { sound, problems };
}

/** An example's review status in words. They leave out its `problem`, which could quote the example. */
export function reviewStatus({ status, problem, conflict, level }: Reviewed): string {
  if (status !== 'active') return status;
  if (problem !== null) return 'set aside';
  return conflict === null ? level : `${level}, in conflict: another example of this question gives a different result`;
}

/** Being an admin gives a member no data. They run SQL under the grants of the channels that they are in. */
async function grantsOn(parts: AppParts, principal: Principal, database: string): Promise<Grant[]> {
  if (principal.kind === 'operator') return [wholeDatabase({ name: database })];
  const open = await openBindings(memberParts(parts), principal);
  if ('refusal' in open) throw new RefusedError(open.refusal);
  const bindings = distinct(open).filter((binding) => binding.database === database);
  if (bindings.length === 0) throw new RefusedError({ kind: 'in-no-bound-channel', database });
  return Promise.all(bindings.map((binding) => withReader(parts, grantOf(binding), principal.userId)));
}

export function isReadable({ isImported, origins }: Reviewed, mayRead: (origin: Origin) => boolean): boolean {
  return isImported || origins.some(mayRead);
}

async function problemOf(view: DatabaseView, example: Pair): Promise<string | null> {
  const usable = await usableExample(view, example);
  return 'problem' in usable ? usable.problem : null;
}

/** Whether a verified example is no longer reused in a channel that it came from, because its basis has changed. */
async function isOutdated(store: Store, database: Database, example: Reviewed): Promise<boolean> {
  const basisIds = await store.examples.verifiedOn(database.name, example);
  for (const view of await viewsOf(store, database, example)) {
    if ((await findObstacle(store, view, example, basisIds)) === 'basis-changed') return true;
  }
  return false;
}

async function viewsOf({ review }: Store, database: Database, example: Reviewed): Promise<DatabaseView[]> {
  const scopes = await review.scopesOf(example);
  return Promise.all(scopes.map((only) => database.view(grantOf({ database: database.name, only }).for('operator'))));
}
