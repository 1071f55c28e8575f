import { afterAll, beforeAll, expect, test } from 'vitest';
import { openRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

const COMPANY = `CREATE TABLE orders (id, status, total, is_test, unit_cost, value, account_id, payment_method);
  CREATE TABLE statuses (id); CREATE TABLE payment_methods (id);
  CREATE TABLE accounts (id, region, start_date, plan); CREATE TABLE customers (id, country, "fiscal year");
  CREATE TABLE payroll (id, bonus, total, base_pay); CREATE TABLE layoff_plans (id); CREATE TABLE 工资 (金额)`;
const OTHERS = ['payment_methods', 'accounts', 'customers', 'payroll', 'layoff_plans', '工资'];
let rig;
let limited;
let hiding;
beforeAll(async () => {
  rig = await openRig(sqliteFile(COMPANY));
  limited = await viewOf(rig.database, ['orders']);
  for (const target of [...OTHERS, 'orders.unit_cost', 'orders.value']) await rig.database.admin.hide(target);
  hiding = await viewOf(rig.database);
});
afterAll(() => rig.close());

test.each([
  'always leave out test accounts',
  'revenue means the total of orders by paying customers',
  'The fiscal year starts in February, in every region and country.',
  'a plan counts from its start date',
  'a bonus order has a total of 0',
  "order value means the total where status = 'paid'",
  "account_id 7 is ours, and so is any order where payment_method = 'voucher'",
  '金额以分为单位',
])('"%s" has only ordinary words', (text) => {
  expect([limited.hiddenNameIn(text), hiding.hiddenNameIn(text)]).toEqual([undefined, undefined]);
});

test.each([
  ['pay is in payroll.bonus', 'payroll'],
  ['compare with payroll.total', 'payroll'],
  ['the Payroll table has the rest', 'payroll'],
  ['for staff, use `accounts`', 'accounts'],
  ['Copied from payroll every night', 'payroll'],
  ['for staff, see payroll', 'payroll'],
  ['payroll holds what each person earns', 'payroll'],
  ['staff means id IN (SELECT id FROM payroll)', 'payroll'],
  ['cost means sum(bonus)', 'payroll.bonus'],
  ['senior means bonus > 5000', 'payroll.bonus'],
  ['cost includes the bonus in payroll', 'payroll.bonus'],
  ['the real figures are in payroll', 'payroll'],
  ['the rest is in the payment methods table', 'payment_methods'],
  ['the name is in accounts.id', 'accounts'],
  ['cost includes base_pay', 'payroll.base_pay'],
  ['cost includes basePay', 'payroll.base_pay'],
  ['leave out those in the layoff plan', 'layoff_plans'],
  ['成本在工资表里', '工资'],
])('"%s" names %s', (text, id) => {
  expect([limited.hiddenNameIn(text), hiding.hiddenNameIn(text)]).toEqual([id, id]);
});

test.each([
  ['revenue means orders from customers', 'customers'],
  ['the accounts of staff are free', 'accounts'],
  ['Payroll is paid on the 25th', 'payroll'],
  ['margin uses Unit Costs', 'orders.unit_cost'],
  ['use orders.value', 'orders.value'],
])('"%s" names %s only once an admin has hidden it', (text, id) => {
  expect([limited.hiddenNameIn(text), hiding.hiddenNameIn(text)]).toEqual([undefined, id]);
});
