// What the page shows, kept in the URL's fragment so that a view can be linked to and gone back to.

/** @type {State} */
const DEFAULTS = {
  view: "flame",
  by: "peak",
  from: 0,
  to: -1,
  rss: true,
  search: "",
  inverted: false,
  zoom: "",
  part: "",
  function: "",
  compare: true,
  group: "function",
  ascending: false,
  frame: -1,
  theme: "auto",
};

/** @param {string} fragment */
function parse(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, fallback]) => {
    const text = given.get(key);
    if (text === null) return [key, fallback];
    if (typeof fallback === "boolean") return [key, text === "true"];
    if (typeof fallback === "number") return [key, /^\d+$/.test(text) ? Number(text) : fallback];
    return [key, text];
  });
  return /** @type {State} */ (Object.fromEntries(entries));
}

/** @param {State} state */
function fragmentOf(state) {
  const changed = Object.entries(state)
    .filter(([key, value]) => value !== DEFAULTS[/** @type {keyof State} */ (key)]);
  return `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
}

export class Store {
  /** @param {(state: State) => State} settle Replaces what this trace cannot show. */
  constructor(settle) {
    this.settle = settle;
    this.state = settle(parse(location.hash));
    /** @type {((state: State) => void)[]} */
    this.watchers = [];
    this.pendingSave = 0;
    addEventListener("popstate", () => {
      this.state = settle(parse(location.hash));
      this.notify();
    });
  }

  /**
   * Calls `watcher` now, and after every change.
   * @param {(state: State) => void} watcher
   */
  watch(watcher) {
    this.watchers.push(watcher);
    watcher(this.state);
  }

  /**
   * @param {Partial<State>} changes
   * @param {{ replace?: boolean }} [options] `replace` is for the steps of typing, dragging and
   *   playing, which are no places to go back to.
   */
  update(changes, { replace = false } = {}) {
    const before = fragmentOf(this.state);
    this.state = this.settle({ ...this.state, ...changes });
    const fragment = fragmentOf(this.state);
    if (fragment === before) return;

    // Browsers limit how often the history may change.
    clearTimeout(this.pendingSave);
    if (replace) {
      this.pendingSave = setTimeout(() => history.replaceState(null, "", fragmentOf(this.state)), 150);
    } else {
      history.replaceState(null, "", before);
      history.pushState(null, "", fragment);
    }
    this.notify();
  }

  notify() {
    for (const watcher of this.watchers) watcher(this.state);
  }
}
