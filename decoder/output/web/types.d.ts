// The shapes that the modules share. The data's are written by decoder/output/html/.

type Metric = "peak" | "live" | "allocations" | "bytes" | "temporary";

interface State {
  view: string;
  by: Metric;
  /** Boundaries between slices. `to` is -1 for the end. */
  from: number;
  to: number;
  /** Does the timeline show more than the heap? */
  rss: boolean;
  search: string;
  inverted: boolean;
  zoom: string;
  /** As --process takes it; empty for all. */
  part: string;
  function: string;
  compare: boolean;
  group: string;
  ascending: boolean;
  /** Of the map; -1 leaves the choice to the view. */
  frame: number;
  theme: string;
}

interface Frame {
  name: string;
  fullName: string;
  place: string;
  path: string;
  inlined: boolean;
}

interface Matches {
  query: string;
  functions: Uint8Array;
  stacks: Uint8Array;
}

interface RangeFigures {
  from: number;
  to: number;
  isWhole: boolean;
  parts: Set<number> | null;
  peakUs: number;
  peakEvent: number;
  sites: Record<Metric | "blocks", Float64Array>;
  totals: Record<Metric | "blocks", number>;
}

/** What the flame graph and the table show, by site. */
interface SiteFigures {
  nodes: Int32Array;
  /** By grouping. */
  rows: Record<string, Int32Array | number[]>;
  now: Record<Metric, Float64Array | number[]>;
  /** Since the baseline, where that is being compared with. */
  change: Columns<Metric> | null;
}

/** A table, as an array for each column. */
type Columns<Name extends string> = Record<Name, number[]>;
type Numbers<Name extends string> = Record<Name, number>;

interface Sections {
  about: Record<"version" | "command" | "ending" | "grouping", string> &
    Record<"filters" | "suppressions" | "naming" | "operands", string[]> & { parts: number[] };
  findings: Finding[];
  /** What the runtime's rows are for. */
  labels: Record<number, string>;
  growth: GrowthData;
  beside: (Numbers<"bytes" | "row_count"> & { title: string; rows: (StackRow & { bytes: number })[] })[];
  source: { path: string; is_newer: boolean; lines: [number, string][] }[] | null;
  leaks: LeaksData;
  report: ReportData;
  modules: { modules: ModuleData[] };
  stacks: StackData;
  profile: ProfileData;
  timeline: TimelineData;
  baseline: BaselineData;
  snapshot: SnapshotData;
  map: {
    most_pixels: number;
    frames: (Numbers<"time_us" | "event" | "live_bytes" | "inherited_bytes"> & { is_peak: boolean })[];
  };
  [frame: `map-frame-${number}`]: MapFrameData;
}

interface Finding {
  kind: string;
  is_problem: boolean;
  text: string;
  frame: number;
}

/** A function or a line, with the stacks that add most to it. */
interface StackRow {
  name: string;
  place: string;
  stack_count: number;
  stacks: { node: number; share: string }[];
}

interface GrowthData {
  can_tell: boolean;
  /** By trend. */
  counts: number[];
  rows: (StackRow & Numbers<"kind" | "trend" | "grown_bytes" | "live_bytes" | "freed_us"> &
    { rate: string; floors: number[] })[];
}

type SiteColumns = Columns<"node_step" | "stack_step" | "line" | "function">;

interface StackData {
  strings: string[];
  functions: Columns<"name" | "home">;
  symbols: Columns<"function" | "name" | "file" | "module">;
  frames: Columns<"symbol" | "line" | "offset" | "inlined">;
  nodes: Columns<"back_to_parent" | "frame">;
}

interface ProfileData {
  sites: SiteColumns & Columns<"part" | "suppressed"> & Numbers<"stack_count" | "folded_stack_count">;
  step_us: number;
  mark_count: number;
  slices: (Numbers<"end_us" | "event" | "peak_bytes" | "peak_us" | "peak_event"> &
    { mark: string | null; moment: string })[];
  cells: Columns<"site_step" | "slice_step" | "age" | "allocations" | "allocated_bytes" |
    "temporary" | "live_blocks" | "live_bytes" | "peak_bytes" | "left_blocks" | "left_bytes">;
}

interface BaselineData extends SiteColumns {
  path: string;
  sampled: boolean;
  folded_stack_count: number;
  now: Columns<Metric>;
  change: Columns<Metric>;
}

interface MapFrameData {
  pixel_bytes: number;
  knows_every_block: boolean;
  bands: { name: string; figures: string; areas: { start: string; pixels: number }[] }[];
  runs: Columns<"length" | "value" | "free_kind" | "owner">;
  rss: {
    bytes: number;
    is_estimate: boolean;
    parts: { label: string; bytes: number }[];
    remainder_bytes: number;
  };
  hidden_bytes: number;
  advice: { setting: string; reason: string; saved_bytes: number }[];
  pinning: (StackRow & Numbers<"pinned_bytes" | "live_bytes" | "live_blocks">)[];
}

type Weight = Numbers<"bytes" | "blocks">;

interface LeakSite extends StackRow {
  own: Weight;
  held?: Weight;
  parts?: LeakSite[];
}

/** A root has a name, and a group of blocks has a node. */
interface Retainer {
  node?: number;
  name?: string;
  path?: string | null;
  line?: number;
  own: Weight;
  /** What the stack of its node has of that. */
  stack_bytes: number;
  retained: Weight;
  children: Retainer[];
}

interface LeaksData {
  suppressed: Weight;
  kinds: { key: string; label: string; total: Weight; sites: LeakSite[]; site_count: number }[];
}

interface SnapshotData {
  name: string;
  time_us: number;
  reached: Weight;
  roots: Retainer[];
}

// These are the parts in use of what the commands give with --json.

interface TimelineData {
  points: { time_us: number; heap_bytes: number; mapped_bytes: number | null; rss_bytes: number | null }[];
}

interface ModuleData extends Record<"path" | "status" | "role" | "symbols", string> {
  crc32: string | null;
  symbol_file: string | null;
  advice: string | null;
  packed: boolean;
}

interface ReportFrame extends Record<"function" | "file" | "module", string | null> {
  line: number | null;
  offset: string;
}

type ProcessFigures = Numbers<"peak_bytes" | "own_peak_bytes" | "allocations">;

interface ProcessData extends ProcessFigures, Numbers<"pid" | "program" | "start_us" | "duration_us"> {
  trace: string;
  executable: string;
  command: string[];
}

interface ReportData {
  trace: string;
  merged?: number;
  processes?: ProcessData[];
  programs?: (ProcessFigures & { name: string; depth: number })[];
  process: Numbers<"pid" | "ppid" | "start_unix_us"> & {
    command: string[];
    executable: string;
    host: string;
    allocator: string | null;
    forked: boolean;
  };
  complete: boolean;
  sampled: boolean;
  sample_bytes: number;
  paused: boolean;
  caveats: { kind: string; text: string }[];
  duration_us: number;
  totals: Record<"peak_rss_bytes" | "mapped_peak_bytes" | "unmatched_frees", number | null> & {
    peak_bytes: number;
    suppressed_bytes: number;
    margins?: Record<string, number>;
  };
  pools: Numbers<"allocations" | "peak_bytes">;
  inherited: Numbers<"bytes" | "live_bytes"> | null;
  misuse: (Numbers<"count" | "size"> & Record<"kind" | "allocated_with" | "released_with", string> & {
    stack: ReportFrame[];
    caller: ReportFrame | null;
  })[];
  histograms: {
    sizes: Numbers<"up_to_bytes" | "blocks" | "bytes">[];
    lifetimes: (Numbers<"blocks" | "bytes"> & { under_us: number | null })[];
  };
  threads: (Numbers<"tid" | "allocations" | "allocated_bytes" | "own_peak_bytes" | "live_bytes"> & {
    name: string;
  })[];
}
