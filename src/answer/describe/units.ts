import { remembered } from '../../core/remembered.ts';
import type { Measure, Metric } from '../../metrics/definitions.ts';
import { isCount } from '../../metrics/read/measures.ts';
import type { SemanticLayer } from '../../metrics/semantic-layer.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import type { Unit } from '../../sql/description.ts';
import { wordSet } from '../../sql/dialect.ts';
import type { TableColumn } from '../../sql/keys.ts';
import { isNull, numberOf } from '../../sql/query/expression.ts';
import { originOf, resolved } from '../../sql/query/lineage.ts';
import { looksLikeTime, timeFormOf } from '../../sql/query/times.ts';
import type { Call, ColumnReference, Expression } from '../../sql/query/tree.ts';
import type { Cell } from '../../sql/result.ts';
import { spellTable, tableId } from '../../sql/schema.ts';
import { plainName } from '../labels.ts';

// A unit follows a figure through a query as it does through a sum in physics: cents over 100 are dollars, and dollars
// over dollars are a ratio. Whatever cannot be followed has no unit, since a wrong one would make a right number wrong.

/** What is known of a number. */
export interface Figure {
  /** What it measures: `money`, `count`, `ratio`, `periods`, or else the name of the stored column that it is made from. */
  of: string;
  sign?: string;
  /** The power of ten by which it has been multiplied, which is 2 for cents and for percentages. */
  power: number;
  /** The query has multiplied it by a power of ten, as for an amount per 100 members, which is not in cents. */
  isScaledUp?: boolean;
  addsUp?: boolean;
  /** Only a name says that it is money, and no definition. */
  isGuess?: boolean;
}

/** Tells what a column is, where it is not simply a stored one. */
export type ColumnFigure = (column: ColumnReference) => Figure | undefined;

const COUNT: Figure = { of: 'count', power: 0 };
const RATIO: Figure = { of: 'ratio', power: 0 };
const COUNTS = wordSet('count count_if countif approx_count_distinct');
const MEANS = wordSet('avg mean');
/** These give one of the values of their first argument, or something between them. */
const PICKS = wordSet('min max median any_value first last lag lead first_value last_value abs');
/** These leave a total a total. */
const ADJUSTS = wordSet('round nullif');
const FALLBACKS = wordSet('coalesce ifnull nvl greatest least');

const COMMON_CODES = 'usd eur gbp jpy chf cad aud nzd inr cny brl mxn sek nok dkk pln czk sgd hkd zar krw';
const CURRENCY_WORDS: Record<string, string> = { dollar: 'USD', us: 'USD', euro: 'EUR', sterling: 'GBP', yen: 'JPY' };
const CURRENCY = `(?:${COMMON_CODES.replaceAll(' ', '|')}|dollars?|euros?|sterling|yen)`;
/** As in "in US dollars", "(EUR)" and "in euro cents", but not "above 25,000 dollars". */
const STATED_CURRENCY = new RegExp(`(?:^|\\bin (?:\\p{L}+ )?|\\()(${CURRENCY}|us(?= cents))\\b`, 'iu');
const STATED_CENTS = /(?:^|\bin (?:\p{L}+ )?|\((?:\p{L}+ )?)cents\b/iu;
const NAMED_CURRENCY = new RegExp(`\\b(${CURRENCY})(?: cents)?$`);
/** Beside a currency, these make it an exchange rate or a number of thousands. */
const NOT_AN_AMOUNT = /\b(exchange|fx|to (usd|eur|gbp)|thousands?|[mb]illions?|micros?|k|m|mm|bn|000s)\b/i;
const NAMED_AS_COUNT = /\b(qty|quantity|units|seats|count)$/;
const NAMED_AS_PERCENTAGE =
  /%|\b(pct|percent\w*|share|growth|margin|proportion|fraction|conversion|churn|retention|change|[myqw]o[myqw])\b/;
const ANY_CURRENCY = new RegExp(`\\b${CURRENCY}\\b`, 'gi');

/** The unit in which to show a figure that the query calls by this name. */
export function unitOf(figure: Figure | undefined, name: string, cells: Cell[]): Unit | undefined {
  const words = plainName(name);
  const named = moneyNamed(words);
  const isConverted = named?.sign !== undefined && named.sign !== (figure?.sign ?? named.sign);
  const known = !figure || isConverted || (named && isOfUnknownUnit(figure) && figure.power === 0) ? named : figure;
  if (!known || (known.power !== 0 && known.power !== 2)) return undefined;
  const isInHundredths = known.power === 2;
  if (known.of === 'ratio') {
    // A rate above 1 is a number of things for each of some others.
    const isShare = /\brate\b/.test(words) && cells.every((cell) => !(Number(cell?.text) > 1));
    return isInHundredths || isShare || NAMED_AS_PERCENTAGE.test(words) ? { kind: 'ratio', isInHundredths } : undefined;
  }
  if (known.of !== 'money' || (isInHundredths && (known.isGuess || known.isScaledUp))) return undefined;
  return { kind: 'money', sign: known.sign ?? named?.sign, isInHundredths };
}

/** Works out the units of figures, from the definitions and from the names and descriptions of columns. */
export class Figures {
  readonly #layer: SemanticLayer;

  constructor(layer: SemanticLayer) {
    this.#layer = layer;
  }

  readonly ofMetric = remembered((metric: Metric): Figure | undefined => {
    const worked = this.#workedOut(metric);
    const stated = moneyStated(metric.description);
    const isAmount = worked?.of !== 'count' && worked?.of !== 'ratio';
    return stated && isAmount ? { ...stated, addsUp: worked?.addsUp } : worked;
  });

  /** A column that says nothing of itself is money if a metric that is said to be money is made from it alone. */
  ofColumn(stored: TableColumn): Figure {
    const own = storedFigure(stored);
    if (own.of === 'money' && own.sign && !own.isGuess) return own;
    const id = tableId(stored.table, this.#layer.schema);
    for (const metric of this.#layer.definitions.metrics) {
      const stated = metric.kind === 'simple' && moneyStated(metric.description);
      if (!stated || isCount(metric.measure) || this.#layer.modelOf(metric.measure).table !== id) continue;
      const made = this.#ofRows(metric.measure, ({ column }) => ({ of: column.name, power: 0 }));
      if (made?.of === stored.column.name) return { ...stated, power: stated.power - made.power };
    }
    return own;
  }

  #workedOut(metric: Metric): Figure | undefined {
    if (metric.kind === 'conversion') return metric.isRate ? RATIO : COUNT;
    if (metric.kind !== 'derived') {
      const { measure } = metric;
      const figure = isCount(measure) ? COUNT : this.#ofRows(measure, (stored) => this.ofColumn(stored));
      return { of: metric.name, power: 0, ...figure, addsUp: measure.aggregate === 'sum' };
    }
    const [output] = bindQuery(`SELECT ${metric.formula}`, this.#layer.schema).root.outputs;
    return figureOf(output?.expression, ({ name }) => {
      const input = metric.inputs.find(({ alias }) => alias === name.toLowerCase());
      return input && this.ofMetric(this.#layer.input(input.metric));
    });
  }

  #ofRows(measure: Measure, ofStored: (stored: TableColumn) => Figure): Figure | undefined {
    const { schema } = this.#layer;
    const table = this.#layer.visibleTable(this.#layer.modelOf(measure).table);
    const query = table && bindQuery(`SELECT ${measure.sql} FROM ${spellTable(table, schema)}`, schema);
    return figureOf(query?.root.outputs[0]?.expression, (column) => {
      const origin = originOf(column);
      return origin && ofStored(origin);
    });
  }
}

export function figureOf(whole: Expression | undefined, ofColumn: ColumnFigure): Figure | undefined {
  // Remembering keeps the work linear where each CTE uses a column of the last one twice.
  const ofPart = remembered((part: Expression | undefined): Figure | undefined => {
    const expression = part && resolved(part);
    switch (expression?.kind) {
      case 'column':
        return ofColumn(expression);
      case 'cast':
        return ofPart(expression.operand);
      case 'comparison':
        return COUNT;
      case 'call':
        return ofCall(expression, ofPart);
      case 'case': {
        const results = [...expression.branches.map(({ result }) => result), expression.otherwise ?? []].flat();
        return results.every(isFlag) ? COUNT : shared(results, ofPart);
      }
      case 'combined':
        return shared(expression.parts, ofPart);
      case 'subquery':
        return ofPart(expression.query.outputs[0]?.expression);
      case 'operation':
        return ofArithmetic(expression.operator, expression.operands, ofPart);
      default:
        return undefined;
    }
  });
  return ofPart(whole);
}

type OfPart = (part: Expression | undefined) => Figure | undefined;

function ofCall({ name, args, isDistinct, window }: Call, ofPart: OfPart): Figure | undefined {
  const [first] = args;
  const addsUp = !isDistinct && !window;
  const isOfTimes = isDistinct && first && (timeFormOf(first) || looksLikeTime(first));
  if (COUNTS.has(name)) return isOfTimes ? { of: 'periods', power: 0 } : { ...COUNT, addsUp };
  if (FALLBACKS.has(name)) return shared(args, ofPart);
  const figure = ofPart(first);
  if (name === 'sum' || name === 'total') return { of: `${name} ${first?.span.from}`, power: 0, ...figure, addsUp };
  if (ADJUSTS.has(name)) return figure;
  if (MEANS.has(name) && first && isYesOrNo(first)) return RATIO;
  return figure && (MEANS.has(name) || PICKS.has(name)) ? { ...figure, addsUp: false } : undefined;
}

function ofArithmetic(operator: string, operands: Expression[], ofPart: OfPart): Figure | undefined {
  if (operator === '+' || operator === '-') return shared(operands, ofPart);
  if (operator !== '*' && operator !== '/') return undefined;
  const [first, ...others] = operands.map((operand) => constantOf(operand) ?? ofPart(operand));
  const product = others.reduce((left, right) => multiplied(left, right, operator === '/'), first);
  return typeof product === 'number' ? undefined : product;
}

type Factor = Figure | number | undefined;

function multiplied(left: Factor, right: Factor, isDivision: boolean): Factor {
  if (left === undefined || right === undefined) return undefined;
  if (typeof right === 'number') {
    if (typeof left === 'number') return isDivision ? left / right : left * right;
    const power = Math.log10(right);
    const gain = isDivision ? -power : power;
    if (Number.isInteger(gain)) return { ...left, power: left.power + gain, isScaledUp: left.isScaledUp || gain > 0 };
    // Twelve times a monthly fee is in the same currency. 1.08 times it may be in another.
    return Number.isInteger(right) && left.of === 'money' && right % 100 !== 0 ? left : undefined;
  }
  if (typeof left === 'number') return isDivision ? undefined : multiplied(right, left, false);
  const power = left.power + (isDivision ? -right.power : right.power);
  if (isDivision && isSameKind(left, right)) return { ...RATIO, power };
  const [amount, other] = isDivision || left.of === 'money' ? [left, right] : [right, left];
  return amount.of === 'money' && /^(count|periods)$/.test(other.of) ? { ...amount, power, addsUp: false } : undefined;
}

/** The figure that all these parts are, leaving constants aside. */
function shared(parts: Expression[], ofPart: OfPart): Figure | undefined {
  const figures = parts.filter((part) => !isNull(part) && constantOf(part) === undefined).map(ofPart);
  const [first] = figures;
  if (!first || !figures.every((one) => one && isSameKind(one, first) && one.power === first.power)) return undefined;
  return { ...first, addsUp: figures.every((one) => one?.addsUp) };
}

function isSameKind(a: Figure, b: Figure): boolean {
  return a.of === b.of && (a.sign === b.sign || !a.sign || !b.sign);
}

function isOfUnknownUnit({ of }: Figure): boolean {
  return of !== 'money' && of !== 'count' && of !== 'ratio';
}

function constantOf(expression: Expression): number | undefined {
  return numberOf(resolved(expression));
}

function isFlag(expression: Expression): boolean {
  return isNull(expression) || constantOf(expression) === 0 || constantOf(expression) === 1;
}

function isYesOrNo(written: Expression): boolean {
  const expression = resolved(written);
  if (expression.kind === 'cast') return isYesOrNo(expression.operand);
  if (expression.kind !== 'case') return expression.type === 'boolean';
  return [...expression.branches.map(({ result }) => result), expression.otherwise ?? []].flat().every(isFlag);
}

function storedFigure({ table, column }: TableColumn): Figure {
  const words = plainName(column.name);
  const [stated, named] = [moneyStated(column.comment), moneyNamed(words)];
  if (stated) return { ...stated, sign: stated.sign ?? named?.sign, power: stated.power || (named?.power ?? 0) };
  if (named) return named;
  const isCounted = NAMED_AS_COUNT.test(words) || /^bool/i.test(column.type);
  return isCounted ? COUNT : { of: `${table.name}.${column.name}`, power: 0 };
}

function moneyStated(description = ''): Figure | undefined {
  const [currency, isCents] = [STATED_CURRENCY.exec(description)?.[1], STATED_CENTS.test(description)];
  if ((!currency && !isCents) || NOT_AN_AMOUNT.test(description)) return undefined;
  const isOneCurrency = new Set(description.match(ANY_CURRENCY)?.map((word) => signOf(word))).size <= 1;
  return { of: 'money', sign: currency && isOneCurrency ? signOf(currency) : undefined, power: isCents ? 2 : 0 };
}

function moneyNamed(words: string): Figure | undefined {
  const [currency, isCents] = [NAMED_CURRENCY.exec(words)?.[1], /\bcents$/.test(words)];
  if ((!currency && !isCents) || NOT_AN_AMOUNT.test(words) || /\brate\b/.test(words)) return undefined;
  return { of: 'money', sign: currency && signOf(currency), power: isCents ? 2 : 0, isGuess: true };
}

const signOf = remembered((word: string): string => {
  const name = word.toLowerCase();
  const currency = CURRENCY_WORDS[name] ?? CURRENCY_WORDS[name.replace(/s$/, '')] ?? name;
  const parts = new Intl.NumberFormat('en-US', { style: 'currency', currency }).formatToParts(1);
  return parts.find(({ type }) => type === 'currency')?.value ?? currency;
});
