import { DAY_MS } from '../../core/time.ts';
import type { MetricOf } from '../definitions.ts';
import { backwards, isFiner } from '../grains.ts';
import { aggregate, condensed } from './aggregate.ts';
import { sideBySide } from './combine.ts';
import { formulaValues } from './formula.ts';
import { ALL_TIME, columnsOf, type Plan, type Request, select, type Values } from './plan.ts';
import { Rows } from './rows.ts';
import { simpleValues } from './simple.ts';
import { earlierBy, withEnds } from './time.ts';

/**
 * Each conversion is credited once, to its entity's latest base row within the window, and takes that row's time and
 * groups. The request's period and filters choose the base rows alone.
 */
export function conversionValues(plan: Plan, metric: MetricOf<'conversion'>, asked: Request): Values {
  const { base, conversion, shared, window } = metric;
  const { periods } = plan.layer;
  const groups = columnsOf(asked.groups);
  const keys = shared.map((_, at) => `k${at}`);
  const keyItems = (rows: Rows, side: 0 | 1) => [
    ...shared.map((names, at) => `${rows.ownField(names[side])} AS k${at}`),
    `${rows.time()} AS time_`,
  ];

  const baseRows = new Rows(plan, base, plan.withFilters(asked, base.filters));
  const bases = baseRows.select([...baseRows.groups(asked.groups), ...keyItems(baseRows, 0)]);

  // A conversion can only come after its base, and at most a window later. A month more covers any uneven month.
  const latest = (time: number) => (window ? earlierBy(backwards(window))(time) + 31 * DAY_MS : ALL_TIME.until);
  const period = withEnds(asked.period, (time) => time, latest);
  const everything = { groups: [], filters: [], period, offsets: [] };
  const rows = new Rows(plan, conversion, plan.withFilters(everything, conversion.filters));
  const all = rows.select([...keyItems(rows, 1), `${rows.own(conversion.sql)} AS v0`]);
  const conversions = condensed(all, [...keys, 'time_'], conversion);

  const grain = window && isFiner(window.unit, 'day') ? 'second' : undefined;
  const on = [
    ...keys.map((key) => `b.${key} = c.${key}`),
    'b.time_ <= c.time_',
    ...(window
      ? [`b.time_ > ${periods.startSql(grain ?? rows.grain(), periods.movedSql('c.time_', backwards(window)))}`]
      : []),
  ];
  const identity = [...keys, 'time_', 'v0'].map((key) => `c.${key}`).join(', ');
  const order = ['b.time_ DESC', ...columnsOf(asked.groups, 'b')].join(', ');
  const pairs = select(
    [
      ...columnsOf(asked.groups, 'b'),
      'c.v0',
      `ROW_NUMBER() OVER (PARTITION BY ${identity} ORDER BY ${order}) AS place_`,
    ],
    { from: `(${bases}) AS b JOIN (${conversions}) AS c ON ${on.join(' AND ')}` },
  );
  const credited = select([...groups, 'v0'], { from: `(${pairs}) AS p`, where: ['place_ = 1'] });
  const step = plan.step(aggregate(plan, credited, groups, [conversion]));

  const both = [{ step, column: 'm0', fill: conversion.fill }, simpleValues(plan, base, asked)];
  const formula = metric.isRate ? 'converted / started' : 'converted';
  return formulaValues(plan, formula, ['converted', 'started'], sideBySide(plan, both, asked.groups), asked.groups);
}
