// Breaking change: `format` takes one object.
export const format = ({ cents, currency }) => `${(cents / 100).toFixed(2)} ${currency}`;
