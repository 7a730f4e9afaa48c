// Stacks merged by function, from the top or from the bottom. A branch is split only when drawn.

/** @import { Page } from "web/page.js" */
/** @import { Stacks } from "web/stacks.js" */

/**
 * @typedef {object} Weights By node.
 * @property {Float64Array} value
 * @property {Float64Array} before In the baseline.
 * @property {Float64Array} width The greater of the two, so that what has gone is still seen.
 */

export class Branch {
  /**
   * @param {Branch | null} parent
   * @param {number} id Of its function; -1 for the root.
   */
  constructor(parent, id) {
    this.parent = parent;
    this.id = id;
    this.value = 0;
    this.before = 0;
    this.width = 0;
    /** @type {number[]} The nodes that it merges. */
    this.nodes = [];
    /** @type {number[]} For each of those, the node whose weights it carries. */
    this.origins = [];
    /** @type {Branch[] | null} */
    this.parts = null;
  }

  /** From the root down to itself. */
  lineage() {
    const branches = [];
    for (let at = /** @type {Branch | null} */ (this); at; at = at.parent) branches.push(at);
    return branches.reverse();
  }
}

/**
 * What each node allocates itself.
 * @param {Page} page
 * @param {Metric} metric
 * @returns {Weights}
 */
export function ownWeights(page, metric) {
  const { nodes, now, change } = page.sites();
  const [value, before, width] = Array.from({ length: 3 }, () => new Float64Array(page.stacks.count));

  nodes.forEach((node, site) => {
    value[node] += now[metric][site];
    before[node] += now[metric][site] - (change ? change[metric][site] : 0);
    width[node] = Math.max(value[node], before[node]);
  });
  return { value, before, width };
}

export class FlameTree {
  /**
   * @param {Stacks} stacks
   * @param {Weights} own
   * @param {boolean} inverted
   */
  constructor(stacks, own, inverted) {
    this.stacks = stacks;
    this.own = own;
    this.inverted = inverted;
    this.weights = inverted ? own : {
      value: this.withDescendants(own.value),
      before: this.withDescendants(own.before),
      width: this.withDescendants(own.width),
    };

    this.root = new Branch(null, -1);
    if (inverted) own.width.forEach((width, node) => width && this.add(this.root, node, node));
    else this.add(this.root, 0, 0);
  }

  /** @param {Float64Array} own */
  withDescendants(own) {
    const sums = own.slice();
    for (let node = sums.length - 1; node > 0; node--) sums[this.stacks.parent[node]] += sums[node];
    return sums;
  }

  /**
   * @param {Branch} branch
   * @param {number} node
   * @param {number} origin
   */
  add(branch, node, origin) {
    branch.nodes.push(node);
    branch.origins.push(origin);
    branch.value += this.weights.value[origin];
    branch.before += this.weights.before[origin];
    branch.width += this.weights.width[origin];
  }

  /**
   * The widest first.
   * @param {Branch} branch
   */
  partsOf(branch) {
    if (branch.parts) return branch.parts;
    const { stacks } = this;
    /** @type {Map<number, Branch>} */
    const parts = new Map();
    /** @type {(node: number, origin: number) => void} */
    const visit = (node, origin) => {
      if (!node || !this.weights.width[origin]) return;
      const id = stacks.function[node];
      let part = parts.get(id);
      if (!part) parts.set(id, (part = new Branch(branch, id)));
      this.add(part, node, origin);
    };

    branch.nodes.forEach((node, i) => {
      if (this.inverted) visit(branch.parent ? stacks.parent[node] : node, branch.origins[i]);
      else for (let at = stacks.firstChild[node]; at; at = stacks.nextSibling[at]) visit(at, at);
    });
    return (branch.parts = [...parts.values()].sort((a, b) => b.width - a.width || a.id - b.id));
  }

  /**
   * Follows a path from pathOf() as far as this tree has it.
   * @param {string} path
   */
  find(path) {
    let branch = this.root;
    for (const step of path.split(".")) {
      const part = this.partsOf(branch).find(({ id }) => id === parseInt(step, 36));
      if (!part) break;
      branch = part;
    }
    return branch;
  }

  /**
   * Where the frames end that nearly all of a branch has in common.
   * @param {Branch} branch
   */
  firstFork(branch) {
    let fork = branch;
    while (this.partsOf(fork)[0]?.width > 0.9 * branch.width) [fork] = this.partsOf(fork);
    return fork;
  }

  /** @param {Branch} branch */
  pathOf(branch) {
    return branch.lineage().slice(1).map(({ id }) => id.toString(36)).join(".");
  }

  /**
   * The lines that a branch merges, the widest first.
   * @param {Branch} branch
   */
  placesOf({ nodes, origins }) {
    /** @type {Map<string, { frame: Frame, width: number }>} */
    const places = new Map();
    nodes.forEach((node, i) => {
      const frame = this.stacks.describe(node);
      const place = places.get(frame.path) ?? { frame, width: 0 };
      place.width += this.weights.width[origins[i]];
      places.set(frame.path, place);
    });
    return [...places.values()].sort((a, b) => b.width - a.width);
  }
}
