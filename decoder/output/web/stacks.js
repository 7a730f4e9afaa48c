// Every stack of the page, as one tree. Node 0 is the root, and a node's parent has a lower number.

import { basename, hex } from "web/format.js";

export class Stacks {
  /** @param {StackData} data */
  constructor(data) {
    this.data = data;
    this.count = data.nodes.frame.length + 1;
    this.parent = new Int32Array(this.count);
    this.frame = new Int32Array(this.count).fill(-1);
    /** Frames in one function, or in instances of one template, have the same number. */
    this.function = new Int32Array(this.count).fill(-1);
    this.firstChild = new Int32Array(this.count);
    this.nextSibling = new Int32Array(this.count);

    for (let node = 1; node < this.count; node++) {
      const parent = (this.parent[node] = node - data.nodes.back_to_parent[node - 1]);
      const frame = (this.frame[node] = data.nodes.frame[node - 1]);
      this.function[node] = data.symbols.function[data.frames.symbol[frame]];
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    }
    /** @type {Matches | null} */
    this.lastMatches = null;
  }

  /** @param {number} id Of a function. */
  functionName(id) {
    return this.data.strings[this.data.functions.name[id]];
  }

  /**
   * The last part of the path of its source file, or else of its module.
   * @param {number} id Of a function.
   */
  functionHome(id) {
    return basename(this.data.strings[this.data.functions.home[id]]);
  }

  /** @param {number} node */
  moduleOf(node) {
    const { strings, symbols, frames } = this.data;
    return strings[symbols.module[frames.symbol[this.frame[node]]]];
  }

  /**
   * @param {number} node
   * @returns {Frame}
   */
  describe(node) {
    const { strings, symbols, frames } = this.data;
    const frame = this.frame[node];
    const name = this.functionName(this.function[node]);
    const file = strings[symbols.file[frames.symbol[frame]]];
    const module = this.moduleOf(node);
    const address = module && `${basename(module)}+${hex(frames.offset[frame])}`;
    const line = frames.line[frame];

    return {
      name,
      fullName: strings[symbols.name[frames.symbol[frame]]],
      place: line ? `${basename(file)}:${line}` : name.endsWith(address) ? "" : address,
      path: line ? `${file}:${line}` : module,
      inlined: frames.inlined[frame] === 1,
    };
  }

  /**
   * Does it stand for frames that are not there?
   * @param {number} id Of a function.
   */
  isLabel(id) {
    return !this.functionHome(id) && /^(\[|\(small stacks)/.test(this.functionName(id));
  }

  /**
   * The query that finds just the functions of this name.
   * @param {string} name
   */
  exactly(name) {
    return `^${name.replace(/[\\|^$*]/g, "\\$&")}$`;
  }

  /**
   * The nodes of a stack, innermost first.
   * @param {number} node
   */
  path(node) {
    const nodes = [];
    for (; node; node = this.parent[node]) nodes.push(node);
    return nodes;
  }

  /**
   * Which functions match `query`, and which stacks have one.
   * @param {string} query
   * @returns {Matches | null} null for an empty query.
   */
  search(query) {
    if (!query) return null;
    if (this.lastMatches?.query === query) return this.lastMatches;

    const matches = matcher(query);
    const functions = Uint8Array.from(this.data.functions.name, (_, id) =>
      Number(!this.isLabel(id) && (matches(this.functionName(id)) || matches(this.functionHome(id)))));
    const stacks = new Uint8Array(this.count);
    for (let node = 1; node < this.count; node++)
      stacks[node] = functions[this.function[node]] | stacks[this.parent[node]];
    return (this.lastMatches = { query, functions, stacks });
  }
}

/** @param {string} text */
function asciiLowerCase(text) {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/**
 * As --search: see hs_filter_rules_search().
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcher(query) {
  /** @type {string[][]} */
  const alternatives = [[]];
  for (const token of asciiLowerCase(query).match(/\\.|\.\*|./gs) ?? []) {
    if (token === "|")
      alternatives.push([]);
    else
      alternatives[alternatives.length - 1].push(token);
  }
  const sources = alternatives.filter((tokens) => tokens.length).map((tokens) => tokens.map((token, i) =>
    (token === ".*" || (token === "^" && i === 0) || (token === "$" && i === tokens.length - 1) ? token
      : token.slice(-1).replace(/[\\^$.|?*+()[\]{}]/, "\\$&"))).join(""));
  const pattern = new RegExp(sources.join("|"), "s");
  return (text) => pattern.test(asciiLowerCase(text));
}
