// Quantities as people read them, in the same forms as the commands print.

/** @param {number} value */
function threeDigits(value) {
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  let prefix = 0;
  let value = bytes / 1024;
  for (; value >= 1023.5; prefix++) value /= 1024;
  return `${threeDigits(value)} ${"KMGTPE"[prefix]}iB`;
}

/** @param {number} value */
export function count(value) {
  return String(value).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * @param {number} change
 * @param {(value: number) => string} format
 */
export function signed(change, format) {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + format(Math.abs(change));
}

/**
 * Rounding never turns "some" into "none", or "nearly all" into "all".
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  if (!part || !whole) return "0%";
  const value = (100 * part) / whole;
  if (value < 0.05) return "<0.1%";
  if (part < whole && value >= 99.5) return ">99%";
  return `${value.toFixed(value < 9.95 ? 1 : 0)}%`;
}

/** @param {number} timeUs */
export function duration(timeUs) {
  const ms = Math.floor(timeUs / 1000);
  if (ms < 1000) return timeUs && !ms ? "<1 ms" : `${ms} ms`;
  if (ms < 120_000) return `${Math.round(ms / 10) / 100} s`;

  const seconds = Math.floor(ms / 1000);
  const [major, minor, units] = seconds < 7200
    ? [Math.floor(seconds / 60), seconds % 60, ["min", "s"]]
    : [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, ["h", "min"]];
  return `${major} ${units[0]}${minor ? ` ${minor} ${units[1]}` : ""}`;
}

/** @param {number} value */
export function hex(value) {
  return `0x${value.toString(16)}`;
}

/** @param {string} path */
export function basename(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * One word of a command line, safe to paste into a shell.
 * @param {string} word
 */
export function shellQuote(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
