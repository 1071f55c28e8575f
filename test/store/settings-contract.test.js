import { beforeEach, describe, expect, test } from 'vitest';
import { homes, openForTest } from './homes.js';

describe.each(homes)('in $name', (home) => {
  let bindings;
  let visibility;
  beforeEach(async () => {
    ({ bindings, visibility } = await openForTest(await home.create()));
  });

  describe('a binding', () => {
    const closed = {
      channelId: 'C1',
      database: 'shop',
      only: null,
      dailyTokens: null,
      allowGuests: false,
      allowExternal: false,
      directOnly: false,
    };

    test('starts closed to guests and other organisations, and is gone once unbound', async () => {
      await bindings.bind('C1', 'shop');
      expect(await bindings.list()).toEqual([closed]);
      expect(await bindings.unbind('C1')).toBe(true);
      expect(await bindings.find('C1')).toBeUndefined();
      expect(await bindings.unbind('C1')).toBe(false);
    });

    test('has switches that are set one at a time', async () => {
      await bindings.bind('C1', 'shop');
      await bindings.bind('C2', 'shop');
      await bindings.set('C1', { allowGuests: true });
      expect(await bindings.set('C1', { allowExternal: true })).toMatchObject({
        allowGuests: true,
        allowExternal: true,
      });
      await bindings.set('C1', { allowGuests: false });
      expect(await bindings.set('C1', {})).toEqual({ ...closed, allowExternal: true });
      expect(await bindings.find('C2')).toEqual({ ...closed, channelId: 'C2' });
      expect(await bindings.set('C3', { allowGuests: true })).toBeUndefined();
    });

    test('keeps its switches for the same database and loses them for another', async () => {
      await bindings.bind('C1', 'shop');
      await bindings.set('C1', { allowGuests: true, allowExternal: true });
      expect(await bindings.bind('C1', 'shop')).toMatchObject({ allowGuests: true, allowExternal: true });
      expect(await bindings.bind('C1', 'payroll')).toEqual({ ...closed, database: 'payroll' });
    });

    test('follows its channel to a new id, even if told twice', async () => {
      await bindings.bind('G1', 'shop');
      await bindings.set('G1', { allowGuests: true });
      await bindings.move('G1', 'C1');
      await bindings.move('G1', 'C1');
      expect(await bindings.list()).toEqual([{ ...closed, allowGuests: true }]);
    });

    test('does not replace one already made under the new id', async () => {
      await bindings.bind('G1', 'payroll');
      await bindings.bind('C1', 'shop');
      await bindings.move('G1', 'C1');
      expect(await bindings.list()).toEqual([closed]);
    });
  });

  describe('visibility rules', () => {
    const rule = (column, more) => ({ table: '客户', column, visible: false, ...more });

    test('replace the rule for the same table and column, in their own database only', async () => {
      await visibility.set('shop', [rule(null), rule('ssn')]);
      await visibility.set('payroll', [rule(null)]);
      await visibility.set('shop', [rule(null, { visible: true })]);
      expect(await visibility.list('shop')).toEqual([rule(null, { visible: true }), rule('ssn')]);
      expect(await visibility.list('payroll')).toEqual([rule(null)]);
    });

    test('tell a whole table from a column with an empty name', async () => {
      await visibility.set('shop', [rule(null), rule('')]);
      await visibility.set('shop', [rule(null, { visible: true })]);
      expect(await visibility.list('shop')).toEqual([rule(null, { visible: true }), rule('')]);
    });

    test('keep the tables last seen until others are given', async () => {
      const known = [{ table: '客户', columns: ['id', 'ssn'] }];
      expect(await visibility.knownTables('shop')).toBeUndefined();
      await visibility.set('shop', [], known);
      await visibility.set('shop', [rule('ssn')]);
      expect(await visibility.knownTables('shop')).toEqual(known);
    });

    test('are set all or none', async () => {
      await expect(visibility.set('shop', [rule('a'), rule('b', { table: null })])).rejects.toThrow();
      expect(await visibility.list('shop')).toEqual([]);
    });
  });
});
