import { expect, test } from 'vitest';
import { countBeyondRepair } from '../../src/gate/open-tests.ts';

const SCRIPT = `describe('cart', () => {
  beforeEach(() => open());
  it('adds', () => { expect(add(1)).toBe(1); });
  it('adds twice', () => { expect(add(2)).toBe(2); });
  it.each([1, 2])('holds %i items', (n) => { expect(hold(n)).toBe(n); });
});`;
const PYTHON = `class TestCart:
    def test_add(self):
        assert add(1) == 1

    @pytest.mark.parametrize("n", [1])
    def test_add_many(self, n):
        assert add(n) == n
`;
const GO =
  'package a\n\nfunc TestAdd(t *testing.T) {\n\tcheck(t, 1)\n}\n\nfunc TestAddMany(t *testing.T) {\n\tcheck(t, 2)\n}\n';
const CONFTEST =
  'import pytest\n\ndef pytest_configure(config):\n    start()\n\ndef check(cart):\n    assert cart.ok\n';
const [ADDS, TWICE] = SCRIPT.split('\n').slice(2, 4);

test.each([
  ['the test', 'a.test.js', 'cart adds twice', SCRIPT, 'add(2)', 'await add(2)', true],
  ['its set-up', 'a.test.js', 'cart adds twice', SCRIPT, 'open()', 'reopen()', true],
  ['a test with a computed title', 'a.test.js', 'cart holds 2 items', SCRIPT, 'hold(n)', 'await hold(n)', true],
  ['a test whose title starts alike', 'a.test.js', 'cart adds twice', SCRIPT, 'add(1)', 'await add(1)', false],
  ['its name', 'a.test.js', 'cart adds twice', SCRIPT, 'adds twice', 'adds again', false],
  ['its place', 'a.test.js', 'cart adds twice', SCRIPT, `${ADDS}\n${TWICE}`, `${TWICE}\n${ADDS}`, false],
  ['a test with parameters', 'test_a.py', 'TestCart::test_add_many[1]', PYTHON, 'add(n)', 'add(n, wait=True)', true],
  ['its neighbour', 'test_a.py', 'TestCart::test_add_many[1]', PYTHON, 'add(1) == 1', 'True', false],
  ['the parent of a subtest', 'a_test.go', 'TestAdd/one', GO, 'check(t, 1)', 'wait(t, 1)', true],
  ['another Go test', 'a_test.go', 'TestAdd/one', GO, 'check(t, 2)', 'wait(t, 2)', false],
  [
    'a new fixture',
    'conftest.py',
    null,
    CONFTEST,
    'def check',
    '@pytest.fixture\ndef cart():\n    yield\n\ndef check',
    true,
  ],
  ['a hook', 'conftest.py', null, CONFTEST, 'start()', 'retry()', false],
  [
    'a new hook',
    'conftest.py',
    null,
    CONFTEST,
    'def check',
    'def pytest_runtest_call():\n    pass\n\ndef check',
    false,
  ],
  ['a shared assertion', 'conftest.py', null, CONFTEST, 'assert cart.ok', 'pass', false],
  ['a file that cannot be read as code', 'a_spec.rb', 'adds', 'it "adds" do end', 'do', 'do wait;', false],
])('a repair that changes %s', (_what, path, name, before, from, to, isAllowed) => {
  const rules = { testFiles: [], openTests: [{ name, file: name ? path : 'test_a.py' }] };
  expect(before).toContain(from);
  expect(countBeyondRepair({ path, before, after: before.replace(from, to) }, rules) === 0).toBe(isAllowed);
});

test('a polluter that is left alone does not open another test in its place', () => {
  const after = SCRIPT.replace('add(2)', 'await add(2)').replace('hold(n)', 'await hold(n)');
  const countWith = (...names: (string | null)[]) =>
    countBeyondRepair(
      { path: 'a.test.js', before: SCRIPT, after },
      { testFiles: [], openTests: names.map((name) => ({ name, file: 'a.test.js' })) },
    );
  expect([countWith(null, 'cart adds'), countWith(null, 'cart adds twice')]).toEqual([1, 0]);
});
