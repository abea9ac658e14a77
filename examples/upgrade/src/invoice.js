import { format } from '@example/money';

export function total(lines) {
  const cents = lines.reduce((sum, line) => sum + line.cents, 0);
  return format(cents, 'EUR');
}
