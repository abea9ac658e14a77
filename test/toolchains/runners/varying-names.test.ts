import { test } from 'vitest';
import { checkVaryingNames, javascriptNames } from '../../runners/varying-names.ts';
import { go, python } from './toolchains.ts';

const PYTHON = `import pathlib, random, pytest
read = lambda name: pathlib.Path(name).read_text()

@pytest.mark.parametrize("n", read("cases"), ids=lambda n: f"{random.randrange(10**8, 10**9)} case {n}")
def test_port(n): assert n != "2" or read("fixed") == "yes"

@pytest.mark.parametrize("user", ["".join(random.choices("ghijklmnop", k=9))])
def test_user(user): pass

@pytest.mark.parametrize("day", [read("today")])
def test_on(day): assert read("fixed") == "yes"

@pytest.mark.parametrize("row", ["row 1", "row 2"])
def test_table(row): pass
`;

const GO = `package server
import ("fmt"; "os"; "strings"; "testing"; "time")
func read(name string) string { text, _ := os.ReadFile(name); return string(text) }
func TestServer(t *testing.T) {
	random := fmt.Sprint(time.Now().UnixNano())
	for _, n := range read("cases") {
		t.Run(fmt.Sprintf("port %s case %c", random, n), func(t *testing.T) { if n == '2' && read("fixed") != "yes" { t.Fail() } })
	}
	t.Run("user "+strings.Map(func(digit rune) rune { return digit - '0' + 'g' }, random), func(t *testing.T) {})
	t.Run("on "+read("today"), func(t *testing.T) { if read("fixed") != "yes" { t.Fail() } })
	for _, n := range "12" { t.Run("row "+string(n), func(t *testing.T) {}) }
}
`;

test.each(['vitest --globals', 'jest', 'mocha'])('%s: a test keeps its id when its name changes by itself', (command) =>
  checkVaryingNames(javascriptNames(command)),
);

test('pytest: a test keeps its id when its name changes by itself', () =>
  checkVaryingNames({ files: { 'pytest.ini': '', 'test_server.py': PYTHON }, rig: python() }));

test('go: a test keeps its id when its name changes by itself', () =>
  checkVaryingNames({ files: { 'go.mod': 'module server\n\ngo 1.20\n', 'server_test.go': GO }, rig: go() }));
