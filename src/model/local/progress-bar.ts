const WIDTH = 20;

/** Tells the person one line about how the work is going. */
export type Progress = (line: string) => void;

/** Redraws one line of standard error on a terminal. Anywhere else, reports a line at each tenth of the work. */
export function startProgressBar(label: string, progress: Progress): (fraction: number) => void {
  const stepPercent = process.stderr.isTTY ? 1 : 10;
  let shownPercent = -1;
  return (fraction) => {
    const percent = Math.floor((Math.min(fraction, 1) * 100) / stepPercent) * stepPercent;
    if (!(percent > shownPercent)) return;
    shownPercent = percent;
    const line = `${label} [${'#'.repeat((percent * WIDTH) / 100).padEnd(WIDTH, '-')}] ${percent}%`;
    if (!process.stderr.isTTY) return progress(line);
    process.stderr.write(`\r${line.slice(1 - process.stderr.columns)}${percent === 100 ? '\n' : ''}`);
  };
}
