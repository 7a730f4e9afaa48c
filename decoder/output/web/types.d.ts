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
  peakUs: number;
  sites: Record<Metric | "blocks", Float64Array>;
  totals: Record<Metric | "blocks", number>;
}

/** What the flame graph and the table show, by site. */
interface SiteFigures {
  nodes: Int32Array;
  now: Record<Metric, Float64Array | number[]>;
  /** Since the baseline, where that is being compared with. */
  change: Columns<Metric> | null;
}

/** A table, as an array for each column. */
type Columns<Name extends string> = Record<Name, number[]>;
type Numbers<Name extends string> = Record<Name, number>;

interface Sections {
  about: { version: string; command: string; ending: string; filters: string | null };
  report: ReportData;
  modules: { modules: ModuleData[] };
  stacks: StackData;
  profile: ProfileData;
  timeline: TimelineData;
  baseline: BaselineData;
  snapshot: SnapshotData;
  map: { most_pixels: number; frames: { time_us: number; live_bytes: number; is_peak: boolean }[] };
  [frame: `map-frame-${number}`]: MapFrameData;
}

interface StackData {
  strings: string[];
  functions: Columns<"name" | "home">;
  symbols: Columns<"function" | "name" | "file" | "module">;
  frames: Columns<"symbol" | "line" | "offset" | "inlined">;
  nodes: Columns<"back_to_parent" | "frame">;
}

interface ProfileData {
  sites: Columns<"node_step" | "suppressed"> & Numbers<"stack_count" | "folded_stack_count">;
  step_us: number;
  mark_count: number;
  slices: { end_us: number; mark: string | null; peak_bytes: number; peak_us: number }[];
  cells: Columns<"site_step" | "slice_step" | "age" | "allocations" | "allocated_bytes" |
    "temporary" | "live_blocks" | "live_bytes" | "peak_bytes">;
}

interface BaselineData {
  path: string;
  sampled: boolean;
  folded_stack_count: number;
  node_step: number[];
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
  pinning: Numbers<"node" | "pinned_bytes" | "live_bytes" | "live_blocks">[];
}

type Weight = Numbers<"bytes" | "blocks">;

interface LeakSite {
  node: number;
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
  retained: Weight;
  children: Retainer[];
}

interface SnapshotData {
  name: string;
  time_us: number;
  running_threads: number;
  blind_spot: string | null;
  suppressed: Weight;
  kinds: { key: string; label: string; total: Weight; sites: LeakSite[]; site_count: number }[];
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

interface ReportData {
  trace: string;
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
