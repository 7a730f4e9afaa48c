// Frames and stacks as elements.

import { html } from "web/dom.js";
import { counted } from "web/format.js";
import { disclosure } from "web/widgets.js";

/** @import { Stacks } from "web/stacks.js" */

/**
 * main.js listens to the buttons that open a function.
 * @param {Pick<Frame, "name" | "place"> & Partial<Frame>} frame
 * @param {boolean} [isFunction]
 */
export function frameLabel(frame, isFunction = !/^[[(]/.test(frame.name)) {
  return html("span", "frame",
    html("span", { class: "name", title: frame.fullName }, frame.name),
    html("span", { class: "place", title: frame.path },
      frame.place, frame.inlined && " (inlined)"),
    isFunction && html("button", {
      class: "open", "data-function": frame.name, title: "Callers and lines", "aria-label": `Open ${frame.name}`,
    }));
}

/**
 * A stack in one line: its allocating frame, and the names of the nearest callers.
 * @param {Stacks} stacks
 * @param {number} node
 */
export function stackLabel(stacks, node) {
  const callers = stacks.path(node).slice(1, 4).map((at) => ` ← ${stacks.functionName(stacks.function[at])}`);
  return html("span", {}, frameLabel(stacks.describe(node)), html("span", "callers", callers));
}

/**
 * The frames, innermost first. Beyond `depth` they are only counted, by a button that shows them.
 * @param {Stacks} stacks
 * @param {number} node
 * @param {number} [depth]
 * @returns {HTMLElement}
 */
export function stackList(stacks, node, depth = 12) {
  const path = stacks.path(node);
  const shown = path.length > depth + 1 ? path.slice(0, depth) : path;
  const list = html("ol", "stack", shown.map((at) => html("li", {}, frameLabel(stacks.describe(at)))));

  if (shown !== path) {
    const click = () => list.replaceWith(stackList(stacks, node, Infinity));
    list.append(html("li", {},
      html("button", { class: "link", click }, counted(path.length - depth, "more frame"))));
  }
  return list;
}

/**
 * The stacks that add most to a row.
 * @param {Stacks} stacks
 * @param {StackRow} row
 */
export function rowStacks(stacks, { stacks: heaviest, stack_count }) {
  return [
    ...heaviest.flatMap(({ node, share }) =>
      [stack_count > 1 && html("p", "dim", `${share} by`), stackList(stacks, node, 8)]),
    stack_count > heaviest.length && html("p", "dim", `and ${counted(stack_count - heaviest.length, "more stack")}`),
  ];
}

/**
 * @param {Stacks} stacks
 * @param {StackRow} row
 */
export function rowDisclosure(stacks, row) {
  return disclosure([frameLabel(row)], () => rowStacks(stacks, row));
}
