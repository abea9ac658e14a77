/** Prices are in cents. */
export function subtotal(items) {
  return items.reduce((sum, { price, quantity }) => sum + price * quantity, 0);
}

export function total(items, taxPercent) {
  const net = subtotal(items);
  return net + taxPercent;
}

/** Orders of 50 dollars and more ship free. */
export function shipping(items) {
  return subtotal(items) >= 5000 ? 0 : 499;
}

export function cheapestFirst(items) {
  return [...items].sort((a, b) => a.price - b.price);
}

export function formatPrice(cents) {
  return `$${Math.floor(cents / 100)}.${String(cents % 100).padStart(2, '0')}`;
}
