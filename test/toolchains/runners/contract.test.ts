import { test } from 'vitest';
import { AWKWARD, checkContract, javascriptSample, type Sample } from '../../runners/contract.ts';
import { go, node24, python, rust } from './toolchains.ts';

const awkward = JSON.stringify(AWKWARD);

const pythonHeader = `import os, pytest
def trace(key):
    with open(os.environ["TRACE"], "a") as file: file.write(key + "\\n")
`;
const pytest: Sample = {
  runner: 'pytest',
  mainFile: 'tests/v1.2/test_cart.py',
  unloadable: 'import nowhere',
  names: {
    adds: 'TestCart::test_adds',
    longer: 'TestCart::test_adds_tax',
    awkward: String.raw`test_row[--a "b" 'c' $(touch pwned) ${'`d`'} [e]+(f|g).* \\ \u7a0e \U0001f9fe::x]`,
    skipped: 'test_later',
    polluter: 'test_polluter',
    victim: 'test_victim',
    outsider: 'test_outsider',
  },
  files: {
    'pytest.ini': '[pytest]\naddopts = -x\ntestpaths = tests\n',
    'tests/v1.2/test_cart.py': `${pythonHeader}
class TestCart:
    def test_adds(self): trace("adds")
    def test_adds_tax(self): trace("longer"); assert 100 + 0 == 120, "tax is missing"
@pytest.mark.parametrize("text", [${awkward} + "::x"])
def test_row(text): trace("awkward")
@pytest.mark.skip
def test_later(): trace("skipped")
def test_polluter(): trace("polluter")
def test_victim(): trace("victim"); assert not {"polluter", "outsider"} & set(open(os.environ["TRACE"]).read().split())
`,
    'tests/z/test_z.py': `${pythonHeader}\ndef test_outsider(): trace("outsider")\ndef test_bystander(): trace("bystander")`,
  },
};

const goHeader = `import ("os"; "strings"; "testing")
func trace(key string) { f, _ := os.OpenFile(os.Getenv("TRACE"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644); f.WriteString(key + "\\n"); f.Close() }
func saw(key string) bool { text, _ := os.ReadFile(os.Getenv("TRACE")); return strings.Contains(string(text), key) }`;
const goTest: Sample = {
  runner: 'go',
  mainFile: 'cart/cart_test.go',
  unloadable: 'package cart\nvar _ = nowhere',
  names: {
    adds: 'TestCart/adds',
    longer: 'TestCart/adds_tax',
    awkward: `TestRow/${AWKWARD.replaceAll(' ', '_')}`,
    skipped: 'TestLater',
    polluter: 'TestPolluter',
    victim: 'TestVictim',
    outsider: 'TestOutsider',
  },
  files: {
    'go.mod': 'module example.com/shop\n\ngo 1.21\n',
    'cart/cart_test.go': `package cart\n${goHeader}
func TestCart(t *testing.T) {
  t.Run("adds", func(t *testing.T) { trace("adds") })
  t.Run("adds tax", func(t *testing.T) { trace("longer"); if 100 + 0 != 120 { t.Error("tax is missing") } })
}
func TestRow(t *testing.T) { t.Run(${awkward}, func(t *testing.T) { trace("awkward") }) }
func TestLater(t *testing.T) { t.Skip() }
func TestPolluter(t *testing.T) { trace("polluter") }
func TestVictim(t *testing.T) { trace("victim"); if saw("polluter") || saw("outsider") { t.Fail() } }`,
    'z_test.go': `package shop\n${goHeader}
func TestOutsider(t *testing.T) { trace("outsider") }
func TestBystander(t *testing.T) { trace("bystander") }`,
  },
};

const rustHeader = `fn path() -> String { std::env::var("TRACE").unwrap() }
fn trace(key: &str) { std::io::Write::write_all(&mut std::fs::File::options().append(true).create(true).open(path()).unwrap(), format!("{key}\\n").as_bytes()).unwrap() }`;
const cargo: Sample = {
  runner: 'cargo',
  mainFile: 'tests/cart.rs',
  unloadable: 'use nowhere::*;',
  env: { RUST_TEST_THREADS: '1' },
  names: {
    adds: 'adds',
    longer: 'adds_tax',
    awkward: 'rows::税',
    skipped: 'later',
    polluter: 'polluter',
    victim: 'victim',
    outsider: 'outsider',
  },
  files: {
    'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    'tests/cart.rs': `${rustHeader}
#[test] fn adds() { trace("adds") }
#[test] fn adds_tax() { trace("longer"); assert!(100 + 0 == 120, "tax is missing") }
mod rows { #[test] #[should_panic] fn 税() { super::trace("awkward"); panic!() } }
#[test] #[ignore = "not yet"] fn later() { trace("skipped") }
#[test] fn polluter() { trace("polluter") }
#[test] fn victim() { trace("victim"); assert!(!std::fs::read_to_string(path()).unwrap().lines().any(|key| key == "polluter" || key == "outsider")) }`,
    'tests/z.rs': `${rustHeader}\n#[test] fn outsider() { trace("outsider") }\n#[test] fn bystander() { trace("bystander") }`,
  },
};

const junit: Sample = {
  ...pytest,
  runner: 'junit',
  unloadable: undefined,
  env: { PYTHONDONTWRITEBYTECODE: '1' },
  names: { ...pytest.names, adds: 'test_adds', longer: 'test_adds_tax' },
  suites: [
    {
      command: 'pytest -p no:cacheprovider -o junit_family=xunit1 --junitxml=report.xml',
      report: ['report.xml'],
      one: '{file}::{name}',
    },
  ],
  files: {
    ...pytest.files,
    'pytest.ini': '[pytest]\n',
    [pytest.mainFile]: `${pytest.files[pytest.mainFile]}`
      .replace('::x', '')
      .replace('class TestCart:', '')
      .replace(/ {4}(def \w+)\(self\)/g, '$1()'),
  },
};
junit.names.awkward = junit.names.awkward.replace('::x', '');

test.each([
  [
    'node:test on Node 24',
    javascriptSample('node', 'node --test "test/*.test.js"', `const { describe, it } = require('node:test');`),
    node24,
  ],
  ['pytest', pytest, python],
  ['go test', goTest, go],
  ['cargo test', cargo, rust],
  ['a command that writes JUnit XML', junit, python],
] as const)('%s keeps the contract', (_, sample, tools) => {
  const { path, env } = tools();
  return checkContract({ ...sample, path, env: { ...env, ...sample.env } });
});
