import { Meter } from "../server/wire/meter.js";
import { type ClientRow, type FieldRow, type History, PHASES, type Trouble } from "./protocol.js";
import type { Source, SourceClient } from "./source.js";

const HISTORY_PATCHES = 200;
const RECENT_PATCHES = 40;
/** Counting fields encodes everything again, so only this share of the patches is counted. */
const COUNTED_SHARE = 0.25;
/** Multiples of it fall in step with no period that a game or a tier may have. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

interface Sample {
  patch: number;
  phases: number[] | undefined;
  meanBytes: number;
  maxBytes: number;
}

/** One connection's recent patches. */
class Trace {
  readonly bytes = new Int32Array(HISTORY_PATCHES);
  readonly lastTrouble: Record<Trouble, number> = { heldBack: -Infinity, overBudget: -Infinity, deferred: -Infinity };

  constructor(
    readonly firstSample: number,
    public heldBack: number,
    public overBudget: number,
  ) {}
}

/** Passes its counts on, so that the game's own `stats({ fields: true })` misses nothing. */
class SharedMeter extends Meter {
  next: Meter | undefined = undefined;

  override add(label: string, bits: number): void {
    super.add(label, bits);
    this.next?.add(label, bits);
  }
}

/** Notes times and bytes patch by patch, while a page is open. */
export class Recorder {
  private readonly samples: Sample[] = [];
  private readonly traces = new WeakMap<SourceClient["stats"], Trace>();
  private readonly meter = new SharedMeter();
  private sampleCount = 0;
  private countedPatches = 0;

  constructor(private readonly source: Source) {}

  record(patch: () => boolean): boolean {
    const { source, meter } = this;
    const isCounted = (this.sampleCount * GOLDEN_RATIO) % 1 < COUNTED_SHARE;
    if (isCounted) {
      meter.next = source.meter;
      source.meter = meter;
      this.countedPatches++;
    }
    try {
      return patch();
    } finally {
      if (source.meter === meter) source.meter = meter.next;
      this.sample(isCounted);
    }
  }

  history(client: SourceClient | undefined): History {
    const { samples } = this;
    const trace = client && this.traceOf(client);
    const first = this.sampleCount - samples.length;
    return {
      patches: samples.map(({ patch }) => patch),
      phases: PHASES.map((_, phase) => samples.map(({ phases }) => phases?.[phase] ?? null)),
      meanBytes: samples.map(({ meanBytes }) => meanBytes),
      maxBytes: samples.map(({ maxBytes }) => maxBytes),
      clientBytes: samples.map((_, i) =>
        trace && first + i >= trace.firstSample ? trace.bytes[(first + i) % HISTORY_PATCHES] : null,
      ),
    };
  }

  row(client: SourceClient): ClientRow {
    const { sampleCount } = this;
    const { known, heldBack, overBudget, bytes: lastBytes } = client.stats;
    const { firstSample, bytes, lastTrouble } = this.traceOf(client);
    const span = Math.min(RECENT_PATCHES, sampleCount - firstSample);
    let sum = 0;
    for (let i = sampleCount - span; i < sampleCount; i++) sum += bytes[i % HISTORY_PATCHES];
    const troubles = (Object.keys(lastTrouble) as Trouble[]).filter(
      (trouble) => sampleCount - lastTrouble[trouble] <= RECENT_PATCHES,
    );
    const { sessionId } = client.viewer;
    return { sessionId, known, bytes: span > 0 ? sum / span : lastBytes, heldBack, overBudget, troubles };
  }

  fields(): FieldRow[] {
    const rows = Object.entries(this.meter.bytesByClass()).flatMap(([className, fields]) =>
      Object.entries(fields).map(([field, bytes]) => ({ className, field, bytes: bytes / this.countedPatches })),
    );
    return rows.sort((a, b) => b.bytes - a.bytes);
  }

  private sample(isCounted: boolean): void {
    const { source, sampleCount } = this;
    const clients = source.clients();
    let sum = 0;
    let maxBytes = 0;
    for (const client of clients) {
      const { bytes, heldBack, overBudget, deferred } = client.stats;
      const trace = this.traceOf(client);
      trace.bytes[sampleCount % HISTORY_PATCHES] = bytes;
      if (heldBack > trace.heldBack) trace.lastTrouble.heldBack = sampleCount;
      if (overBudget > trace.overBudget) trace.lastTrouble.overBudget = sampleCount;
      if (deferred > 0) trace.lastTrouble.deferred = sampleCount;
      trace.heldBack = heldBack;
      trace.overBudget = overBudget;
      sum += bytes;
      maxBytes = Math.max(maxBytes, bytes);
    }
    const phases = isCounted ? undefined : PHASES.map((phase) => source.times[phase]);
    this.samples.push({ patch: source.patches, phases, meanBytes: sum / (clients.length || 1), maxBytes });
    if (this.samples.length > HISTORY_PATCHES) this.samples.shift();
    this.sampleCount++;
  }

  private traceOf({ stats }: SourceClient): Trace {
    const trace = this.traces.get(stats) ?? new Trace(this.sampleCount, stats.heldBack, stats.overBudget);
    this.traces.set(stats, trace);
    return trace;
  }
}
