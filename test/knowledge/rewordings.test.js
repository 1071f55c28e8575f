import { afterAll, beforeAll, expect, test } from 'vitest';
import { restate } from '../../src/answer/follow-up/restate.ts';
import { openModel } from '../../src/model/open-model.ts';
import { startModelStandIn } from '../support/model-stand-in.js';

let standIn;
let model;
beforeAll(async () => {
  standIn = await startModelStandIn('');
  model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 60_000 });
});
afterAll(() => standIn.close());

/** Each line has the earlier question, the follow-up and the model's rewording. */
const cases = (lines) =>
  lines
    .trim()
    .split('\n')
    .map((line) => line.split('|').map((part) => part.trim()));

function understood(earlier, followUp, rewording) {
  standIn.setReply(rewording);
  return restate(model, earlier, followUp);
}

test.each(
  cases(`
    orders in 2025 | only Germany | orders in Germany
    my pipeline | by month | pipeline by month
    deals assigned to me | only 2025 | deals assigned in 2025
    orders in 2025 | only my customers | orders of customers in 2025
    orders in 2025 | show my deals | show deals
    orders in 2025 | and in Germany? | orders in Germany
    orders in 2025 | what about Germany | orders in Germany
    orders in 2025 | by month | orders by month
    orders in 2025 | only March | orders in March
    orders in 2025 | only Germany | orders in 2025, please
    orders in 2025 | only Germany | orders in France in 2025
    orders in 2025 | only Germany | only Germany
    orders in 2025 | in Germany | in Germany
    orders in 2025 | how many of those are paid? | How many orders are paid?
    orders in 2025 | and 2024 too | orders in 2024
    orders in 2025 | only Germany | orders in Germany in 2025 and 2024
    orders in 2025 | not Germany | orders in Germany in 2025
    orders in 2025 | excluding Germany | orders in 2025 in Germany
    orders in 2025 | that weren't shipped | orders in 2025 that were shipped
    orders in 2025 | the unpaid ones | paid orders in 2025
    orders in 2025 | not Germany | orders not in 2025 in Germany
    orders in 2025 | only Germany | orders in 2025 not in Germany
    orders in 2025 | except France and Spain | orders in 2025 in Spain, except France
    orders in 2025 | only the US | orders in 2025
    orders in 2025 | over 100 | orders of 100 in 2025
    orders in 2025 | over 100 | orders under 100 in 2025
    orders in 2025 | at least 100 | orders over 100 in 2025
    orders in 2025 | >= 100 | orders > 100 in 2025
    orders in 2025 | over 1.5 kg | orders over 15 kg in 2025
    orders in 2025 | top 5 | top orders in 2025
    orders in 2025 | the 5 smallest | the 5 largest orders in 2025
    orders last month | only Germany | orders in Germany
    orders last month | by country | orders this month by country
    orders in March 2025 | and April? | orders in April
    orders in Germany | and in 2024? | orders in 2024
    orders in germany | by month | orders by month
    orders from Acme | and in Germany? | orders in Germany
    orders in Europe | not Germany | orders not in Germany
    orders not in France | not Spain | orders not in Spain
    orders not in France | what about Spain? | orders in Spain
    orders not in Germany | by month | orders in Germany by month
    orders that are not cancelled | not Germany | orders that are not cancelled in Germany
    customers with no orders | only Germany | customers with orders in Germany
    paid orders in 2025 | and Germany? | German orders in 2025
    paid orders in 2025 | by country | orders in 2025 by country
    paid online orders | and refunded? | refunded orders
    orders over 100 | by country | orders of 100 by country
    orders over 100 | what about 200? | orders of 200
    orders over 100 | and under 500 | orders under 500
    orders over 100 | top 5 | top 5 orders
    orders after 2020 | before 2023 | orders before 2023
    orders before 2020 | only Germany | orders in 2020 in Germany
    orders between 2020 and 2022 | by country | orders in 2020 and 2022 by country
    top 10 customers by revenue | in Germany | top customers by revenue in Germany
    average order value in 2025 | by country | order value in 2025 by country
    names of customers in Berlin | how many is that? | How many customers are there?
    returned orders in 2025 | by month | orders in 2025 by month
    orders by Will | only 2025 | orders in 2025
    orders in Germany | how many were cancelled? | how many were cancelled?
    orders with one item | only Germany | orders with items in Germany
    orders over 100 and under 500 | only Germany | orders over 500 and under 100 in Germany
    revenue in Germany | in euros | revenue in euros
    orders in 2025 | only paid orders | only paid orders
    revenue by country | show only 2025 | revenue in 2025
    orders not in France | only Spain | orders not in France or Spain
    songs by Queen | how many is that? | How many songs are there?
    Bestellungen in 2025 | nur Deutschland | Bestellungen in Deutschland
    Bestellungen in 2025 | ohne Deutschland | Bestellungen in Deutschland in 2025
    zamówienia w 2025 | bez Niemiec | zamówienia w 2025 z Niemiec
    2025年的订单 | 只看德国 | 德国的订单
    2025年的订单 | 不包括德国 | 2025年德国的订单`),
)('after "%s" and "%s", "%s" is refused', async (earlier, followUp, rewording) => {
  expect(await understood(earlier, followUp, rewording)).toBe(`${earlier} (and then: ${followUp})`);
});

test.each(
  cases(`
    my pipeline | by month | my pipeline by month
    show me orders | only 2025 | orders in 2025
    orders in 2025 | only Germany | orders in Germany in 2025
    orders in 2025 | only Germany | How many German orders were placed in 2025?
    orders in 2025 | just the US please | orders from the US in 2025
    orders in 2025 | and 2024? | orders in 2024
    orders in 2025 | only 2024 | orders in 2024
    orders in 2025 | what about last month | orders last month
    orders in 2025 | only March | orders in March 2025
    orders in 2025 | and 2024 too | orders in 2024 and 2025
    orders in 2025 | what about before 2020? | orders before 2020
    orders in 2025 | not Germany | orders in 2025 not in Germany
    orders in 2025 | not Germany | orders in 2025, excluding Germany
    orders in 2025 | not Germany | orders in 2025 from countries other than Germany
    orders in 2025 | not Germany | orders in 2025 that weren't shipped to Germany
    orders in 2025 | exclude cancelled orders | orders in 2025 that are not cancelled
    orders in 2025 | without Germany | orders in 2025, excluding orders from Germany
    orders in 2025 | except France and Spain | orders in 2025 outside Spain and France
    orders in 2025 | the ones not paid | unpaid orders in 2025
    orders in 2025 | over 1,000 | orders in 2025 with a total of more than 1000
    orders in 2025 | at least 100 | orders of 100 or more in 2025
    orders in 2025 | > 100 | orders above 100 in 2025
    orders in 2025 | top five | the 5 largest orders in 2025
    orders in 2025 | Can you break that down by country, please? | orders in 2025 by country
    orders in 2025 | monthly | orders per month in 2025
    orders in 2025 | how many of those are paid? | How many orders in 2025 are paid?
    orders in 2025 | How many customers are there? | How many customers are there?
    orders in 2025 | revenue by month | revenue by month
    orders in 2025 | drop the year filter | all orders
    orders in 2025 | orders in 2025 | orders in 2025
    How many orders were placed in 2025? | only Germany | How many orders from Germany were there in 2025?
    How many orders did we get in 2025? | and last year? | How many orders did we get last year?
    orders last month | and this month? | orders this month
    revenue over the last 3 months | by country | revenue by country in the past 3 months
    orders in March 2025 | and April? | orders in April 2025
    orders in France in 2025 | what about Germany? | orders in Germany in 2025
    orders in france | and germany? | orders in Germany
    orders in New York | and Boston? | orders in Boston
    orders from France | Germany instead of France | orders from Germany
    orders in Germany | not Germany | orders not in Germany
    orders not in France | what about Spain? | orders not in Spain
    orders not in France | not Spain | orders not in France or Spain
    orders not in France | only France | orders in France
    paid orders in 2025 | what about refunded? | refunded orders in 2025
    orders over 100 | what about 200? | orders over 200
    orders over 100 | and under? | orders under 100
    orders over 100 | under 50 instead | orders under 50
    orders over 100 | and under 500 | orders over 100 and under 500
    top 10 customers by revenue | make it 5 | top 5 customers by revenue
    top 10 customers by revenue | just the top 3 | top 3 customers by revenue
    orders from Germany | what about France | orders in France
    orders in 2025 | remove Germany | orders in 2025 excluding Germany
    orders in 2025 | show suppliers | show suppliers
    revenue by country in 2025 | now by month | revenue by month in 2025
    revenue by country in 2025 | what about profit? | profit by country in 2025
    revenue by country in 2025 | what is the total? | total revenue in 2025
    List the names and emails of customers in Berlin | how many is that? | How many customers are in Berlin?
    Which parcels weigh over 20 kg? | how many is that? | How many parcels weigh over 20 kg?
    total rainfall by station in May | and in June? | total rainfall by station in June
    List the bakeries in Lyon. | How many ovens are there? | How many ovens are there?
    Show the titles of all recipes. | Also show their calories. | Show the titles and calories of all recipes.
    What is the price of each boat? | Which one has the highest? | Which boat has the highest price?
    number of visits per clinic | only those before 2019 | number of visits before 2019 per clinic
    Bestellungen in 2025 | nur Deutschland | Bestellungen aus Deutschland in 2025
    Bestellungen in 2025 | und 2024? | Bestellungen in 2024
    commandes en 2025 | sauf la France | commandes en 2025 hors France
    2025年的订单 | 只看德国 | 2025年德国的订单
    2025年法国的订单 | 那德国呢 | 2025年德国的订单`),
)('after "%s" and "%s", "%s" is used', async (earlier, followUp, rewording) => {
  expect(await understood(earlier, followUp, rewording)).toBe(rewording);
});
