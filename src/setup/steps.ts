// Steps of a workflow, as text. Other people's actions are pinned to the commit of a release.

const PINS = {
  'actions/checkout': '3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1',
  'actions/create-github-app-token': '1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1',
  'actions/download-artifact': '3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1',
  'actions/setup-go': 'b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0',
  'actions/setup-java': 'b6effb05e454b25005698d916606bdc6ffcbf961 # v5.7.0',
  'actions/setup-node': '820762786026740c76f36085b0efc47a31fe5020 # v7.0.0',
  'actions/setup-python': '5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0',
  'actions/upload-artifact': 'bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0',
  'astral-sh/setup-uv': '20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1',
  'oven-sh/setup-bun': '0c5077e51419868618aeaa5fe8019c62421857d6 # v2.2.0',
} as const;

/** Lines of YAML. What is false or missing is left out. */
export type Lines = readonly (string | false | undefined | Lines)[];

export function flatten(lines: Lines): string[] {
  return lines.flatMap((line) => (typeof line === 'string' ? [line] : flatten(line || [])));
}

function indent(lines: Lines): string[] {
  return flatten(lines).map((line) => line && `  ${line}`);
}

export function block(key: string, lines: Lines): string[] {
  return [`${key}:`, ...indent(lines)];
}

export function item(lines: Lines): string[] {
  return indent(lines).map((line, index) => (index === 0 ? `-${line.slice(1)}` : line));
}

/** Any text as one YAML value. */
export function quoted(text: string): string {
  return JSON.stringify(text);
}

export function expression(code: string): string {
  return `\${{ ${code} }}`;
}

export function uses(action: keyof typeof PINS, inputs: Lines, settings: Lines = []): string[] {
  return item([`uses: ${action}@${PINS[action]}`, settings, flatten(inputs).length > 0 && block('with', inputs)]);
}
