// The service's answers, as far as the page reads them. docs/api.md describes each.

type Time = string | number;
type Concern = "failed" | "alarming" | "stale" | "poor";

interface Outline {
  name: string;
  status: "warming_up" | "ready";
  targets: string[];
  timezone: string;
  last_time: Time | null;
  pending_tasks: number;
  failed_tasks: number;
  skill: number | null;
  concerns: Concern[];
}

interface StreamList {
  streams: Outline[];
  next: string | null;
  total: number;
  counts: Record<Concern, number>;
}

interface Stream extends Outline {
  controls: string[];
  step: string | null;
  horizon: number;
  auto_close: boolean;
  rows: number;
  tasks_closed: number;
  model_version: number;
  open_task: { name: string | null; rows: number };
  versions: Version[];
  rollback: { version: number; tasks: number; after: Time | null; last_time: Time } | null;
  faults: { count: number; recent: string[] };
  performance: Record<string, Band[]>;
  file_options: Record<string, string | boolean | string[]> | null;
}

interface Version {
  version: number;
  last_time: Time | null;
  created_at: string | null;
  undone: boolean;
}

interface Band {
  first_step: number;
  last_step: number;
  forecasts: number;
  baseline: "seasonal naive" | "last value";
  error: number | null;
  skill: number | null;
  coverage: number | null;
  weights: Record<string, number>;
}

interface Job {
  number: number;
  name: string | null;
  rows: number;
  status: "queued" | "running" | "done" | "failed";
  progress: number;
  published: boolean;
  discarded: boolean;
  undone: boolean;
  model_version: number | null;
  error: string | null;
  reason: string | null;
  seconds: number | null;
  first_time: Time;
  last_time: Time;
}

interface Deferred {
  status: "deferred";
  rows_needed: number;
}

interface Anomaly {
  target: string;
  time: Time;
  value: number;
  expected: number | null;
}

interface Incident extends Anomaly {
  stream: string;
  last_time: Time;
}

interface TargetForecast {
  mean: number[];
  quantiles: Record<string, number[]>;
  probability: number[];
  reached: number[];
  effects: Record<string, number[]>;
}

interface Forecast {
  controls: "given" | "partial" | "estimated" | "none";
  origin: Time;
  time: Time[];
  steps: number[];
  forecast: Record<string, TargetForecast>;
}

interface Trace {
  time: Time[];
  values: Record<string, (number | null)[]>;
}

interface Past {
  fit: Trace;
  rows: Trace;
  anomalies: Anomaly[];
  boundaries: Time[];
}

interface Notes {
  time: string[];
  time_format: string | null;
  series: string | null;
  step: string | null;
  targets: string[];
  controls: string[];
  counters: string[];
  ignored: string[];
}

interface Ingested extends Record<"accepted" | "updated" | "duplicate" | "late" | "rejected", number> {
  stream: string;
  errors: { row: number; column: string | null; cause: string }[];
  warnings: string[];
  closed: Job | Deferred | null;
  created: { timezone: string } | null;
  notes: Notes | null;
  first_time: Time | null;
  last_time: Time | null;
  sample: Trace | null;
}

/** What became of one stream's part of a file. */
interface Outcome {
  stream: string;
  result: Ingested | null;
  detail?: string;
}
