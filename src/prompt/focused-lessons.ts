/** Worked examples on made-up tables, in SQL that every dialect reads alike. */
export const FOCUSED_LESSONS = [
  {
    tables:
      'Tables:\nparcel(id, sender, weight_kg, depot_id)\ndepot(id, town, size)\nJoins:\nparcel.depot_id = depot.id',
    question: 'Who sent parcels through the depot in Turku?',
    sql: "SELECT parcel.sender FROM parcel JOIN depot ON parcel.depot_id = depot.id WHERE depot.town = 'Turku'",
  },
  {
    tables: 'Tables:\nrecipe(id, title, cuisine, minutes)',
    question: 'Which cuisine has the most recipes?',
    sql: 'SELECT cuisine FROM recipe GROUP BY cuisine ORDER BY COUNT(*) DESC LIMIT 1',
  },
  {
    tables:
      'Tables:\nhive(hive_id, label, field)\nharvest(id, hive_id, litres)\nJoins:\nharvest.hive_id = hive.hive_id',
    question: 'What are the labels of the hives without any harvest?',
    sql: 'SELECT label FROM hive WHERE hive_id NOT IN (SELECT hive_id FROM harvest)',
  },
  {
    tables: 'Tables:\ntree(id, species, height, planted_year)',
    question: 'Show the species that were planted both before 1950 and after 2000.',
    sql: 'SELECT species FROM tree WHERE planted_year < 1950 INTERSECT SELECT species FROM tree WHERE planted_year > 2000',
  },
  {
    tables: 'Tables:\nbakery(id, name, street)\noven(id, bakery_id, fuel)\nJoins:\noven.bakery_id = bakery.id',
    question: 'Give the name and street of the bakery with the fewest ovens.',
    sql: 'SELECT bakery.name, bakery.street FROM bakery JOIN oven ON oven.bakery_id = bakery.id GROUP BY bakery.id, bakery.name, bakery.street ORDER BY COUNT(*) LIMIT 1',
  },
  {
    tables: 'Tables:\nkiln(id, maker, capacity, price)',
    question: 'For each maker with more than three kilns, what is the average price?',
    sql: 'SELECT maker, AVG(price) FROM kiln GROUP BY maker HAVING COUNT(*) > 3',
  },
  {
    tables: 'Tables:\nglacier(id, name, area, region)',
    question: 'How many glaciers are larger than the average area?',
    sql: 'SELECT COUNT(*) FROM glacier WHERE area > (SELECT AVG(area) FROM glacier)',
  },
  {
    tables: 'Tables:\nbeekeeper(id, name, age, village)',
    question: 'What is the village of the youngest beekeeper?',
    sql: 'SELECT village FROM beekeeper ORDER BY age LIMIT 1',
  },
  {
    tables: 'Tables:\nlamp(id, model, watts, colour)',
    question: 'List the models and colours of all lamps, from most watts to least.',
    sql: 'SELECT model, colour FROM lamp ORDER BY watts DESC',
  },
];
