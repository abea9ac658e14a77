import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { cheapestFirst, formatPrice, shipping, subtotal, total } from '../src/cart.js';

const book = { price: 1500, quantity: 1 };
const pens = { price: 250, quantity: 2 };

describe('cart', () => {
  test('counts quantities', () => assert.equal(subtotal([book, pens]), 2000));
  test('adds tax', () => assert.equal(total([book], 20), 1800));
  test('ships free from 50 dollars', () => assert.equal(shipping([{ price: 5000, quantity: 1 }]), 0));
  test('formats prices', () => assert.equal(formatPrice(1205), '$12.05'));
  test('sorts a copy', () => {
    const items = [book, pens];
    assert.deepEqual(cheapestFirst(items), [pens, book]);
    assert.deepEqual(items, [book, pens]);
  });
});
