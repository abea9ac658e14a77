// The parts of a Maven POM that decide which tests are built and run.
import { SaxesParser } from 'saxes';

interface PomElement {
  name: string;
  attributes: Record<string, string>;
  text: string;
  children: PomElement[];
}

const TEST_PLUGIN = /surefire|failsafe|antrun|exec-/;
const TEST_PROPERTY = /^(skip\w*|test\w*|(maven\.test|surefire)\..+|argLine|groups|excludedGroups|(.+\.)?failOnError)$/;

/** Throws if the text is not XML. */
export function pomSettings(text: string): Record<string, unknown> {
  const elements = elementsOf(text);
  const isTestPlugin = ({ name, children }: PomElement): boolean =>
    name === 'plugin' && children.some((child) => child.name === 'artifactId' && TEST_PLUGIN.test(child.text));
  const parts = {
    'the test plugins': elements.filter(isTestPlugin),
    'the test properties': elements.filter(({ name }) => TEST_PROPERTY.test(name)),
    // A module that does not compile has reported no tests, so no other check would notice its removal.
    'the modules': elements.filter(({ name }) => name === 'module'),
  };
  const present = Object.entries(parts).filter(([, found]) => found.length > 0);
  return Object.fromEntries(present.map(([name, found]) => [name, found.map(withoutVersions)]));
}

/** Every element, in the order in which they open. */
function elementsOf(xml: string): PomElement[] {
  const all: PomElement[] = [];
  const open: PomElement[] = [];
  const addText = (text: string): void => {
    const current = open.at(-1);
    if (current) current.text += text.trim();
  };
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => {
    const element = { name, attributes, text: '', children: [] };
    open.at(-1)?.children.push(element);
    open.push(element);
    all.push(element);
  });
  parser.on('closetag', () => open.pop());
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.write(xml).close();
  return all;
}

function withoutVersions(element: PomElement): PomElement {
  return { ...element, children: element.children.filter(({ name }) => name !== 'version').map(withoutVersions) };
}
