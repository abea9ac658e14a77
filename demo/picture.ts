// `npm run picture`: draws the README's picture from the report of a real run of the demo.
import { writeFileSync } from 'node:fs';
import { type Paint, renderReport } from '../src/report/terminal.ts';
import { openShop } from './shop.ts';

const COLUMNS = 108;
const [COLUMN_WIDTH, LINE_HEIGHT, MARGIN] = [7.85, 18, 16];
const STYLES = {
  red: 'fill="#ff7b72"',
  green: 'fill="#7ee787"',
  yellow: 'fill="#e3b341"',
  bold: 'font-weight="bold"',
  dim: 'fill="#8b949e"',
};

const paint: Paint = (text, style) => {
  const shown = text.length > COLUMNS - 14 ? `${text.slice(0, COLUMNS - 15)}…` : text;
  const escaped = shown.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return style ? `<tspan ${STYLES[style]}>${escaped}</tspan>` : escaped;
};

const world = await openShop();
const report = await world.leash(['run']).finally(world.close);
const lines = [`${paint('$', 'dim')} leash run`, '', ...renderReport(report, paint).split('\n')];
const texts = lines.map(
  (line, row) => `<text x="${MARGIN}" y="${MARGIN + (row + 0.75) * LINE_HEIGHT}" xml:space="preserve">${line}</text>`,
);
writeFileSync(
  'docs/demo.svg',
  `<svg xmlns="http://www.w3.org/2000/svg" width="${Math.round(COLUMNS * COLUMN_WIDTH) + 2 * MARGIN}" height="${lines.length * LINE_HEIGHT + 2 * MARGIN}" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="13" fill="#e6edf3">
<title>The output of leash run on the example project</title>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
${texts.join('\n')}
</svg>
`,
);
