/** What to draw, whoever draws it. Every string is literal text. */
export interface Chart {
  /** Columns stand upright on an ordered axis; bars lie flat beside their categories. */
  kind: 'line' | 'columns' | 'bars';
  title: string;
  labelsName: string;
  labels: string[];
  series: Series[];
}

export interface Series {
  name: string;
  /** One for each label. Null where the result has NULL or no row, which is not zero. */
  points: (Point | null)[];
}

export interface Point {
  value: number;
  /** As the table shows it. */
  text: string;
}

export function hasGaps({ series }: Chart): boolean {
  return series.some(({ points }) => points.includes(null));
}
