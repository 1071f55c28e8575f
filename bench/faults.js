// Sends questions and votes through real processes amid seeded faults, and judges what Slack ends up showing.
// Usage: node bench/faults.js [--seed TEXT] [--questions N]
// Needs redis-server on the PATH, and PostgreSQL as the tests do.
import { parseArgs } from 'node:util';
import { runFaults } from '../test/support/faults/run-faults.js';

const { values } = parseArgs({
  options: { seed: { type: 'string', default: 'askrows' }, questions: { type: 'string', default: '1000' } },
});
if (!/^[1-9]\d*$/.test(values.questions)) {
  console.error('--questions must be a whole number above 0, such as 1000.');
  process.exit(2);
}

const report = await runFaults({ seed: values.seed, questions: Number(values.questions), workers: 3 });
const { votes, drained, violations } = report;

function printCounts(title, counts) {
  console.log(`\n${title}`);
  for (const [label, count] of Object.entries(counts)) console.log(`${String(count).padStart(6)}  ${label}`);
}

console.log(`Seed ${values.seed}, ${Math.round(process.uptime())} s`);
printCounts('Faults that hit', report.faults);
printCounts('Questions', {
  sent: report.sent,
  'delivered more than once': report.redelivered,
  acked: report.acked,
  'acked and answered': report.answered,
  'acked and failed': Object.values(report.failed).reduce((sum, count) => sum + count, 0),
  'placeholders left behind': report.strayPlaceholders,
  'in hand at SIGTERM': drained.inHand,
  'left for the new worker': drained.left,
});
printCounts('Failures', report.failed);
printCounts('Votes', {
  clicked: votes.clicked,
  acked: votes.acked,
  'acked and kept': votes.kept,
});
console.log(`\nViolations: ${violations.length}`);
if (violations.length > 0) {
  console.log(`${violations.join('\n')}\nThe logs are in ${report.logs}`);
  process.exitCode = 1;
}
