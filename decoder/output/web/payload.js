// The data that `heapscribe html` embeds: lines of "name JSON", as gzip, as base64.

export class Payload {
  /** @param {string} text */
  constructor(text) {
    /** @type {Map<string, string>} */
    this.sections = new Map();
    for (const line of text.split("\n")) {
      const space = line.indexOf(" ");
      this.sections.set(line.slice(0, space), line.slice(space + 1));
    }
  }

  /** @param {string} name */
  has(name) {
    return this.sections.has(name);
  }

  /**
   * Parses a section anew, so that a view which is never opened costs nothing.
   * @template {keyof Sections} Name
   * @param {Name} name
   * @returns {Sections[Name]}
   */
  read(name) {
    return JSON.parse(this.sections.get(name) ?? "null");
  }
}

/** @param {string} base64 */
export async function decodePayload(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);

  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Payload(await new Response(stream).text());
}

/**
 * Turns a column of differences into the values.
 * @param {number[]} steps
 */
export function runningSum(steps) {
  const values = new Int32Array(steps.length);
  for (let i = 0, sum = 0; i < steps.length; i++) values[i] = sum += steps[i];
  return values;
}
