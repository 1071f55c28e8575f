/** `name`, or `name_2` and so on if it is among the lower-case names in `taken`, which it then joins. */
export function distinctName(name: string, taken: Set<string>): string {
  let distinct = name;
  for (let number = 2; taken.has(distinct.toLowerCase()); number++) distinct = `${name}_${number}`;
  taken.add(distinct.toLowerCase());
  return distinct;
}
