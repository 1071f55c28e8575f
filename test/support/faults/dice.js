import { hash } from 'node:crypto';

/** Seeded choices. Each thing that chooses has dice of its own, so that timing does not change what it throws. */
export function createDice(...name) {
  let thrown = 0;
  const share = () => hash('sha256', JSON.stringify([name, thrown++]), 'buffer').readUInt32BE() / 2 ** 32;
  return {
    chance: (odds) => share() < odds,
    between: (least, most) => least + share() * (most - least),
    pick: (items) => items[Math.floor(share() * items.length)],
    shuffled: (items) =>
      items
        .map((item) => ({ item, place: share() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}
