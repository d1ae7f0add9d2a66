import { MessageTap, type SentBy } from "../server/colyseus/room/message-tap.js";
import { Meter } from "../server/wire/meter.js";
import { type ClientRow, type History, type MessageRow, PHASES, type Trouble } from "./protocol.js";
import type { Source, SourceClient } from "./source.js";

const HISTORY_PATCHES = 200;
/** Every mean is over the same recent patches: at most this many, and none this much older than the last. */
const RECENT_PATCHES = 100;
const RECENT_MS = 5000;
/** However slowly the room patches, so that some of them have counted fields. */
const MIN_RECENT_PATCHES = 8;
/** Counting fields encodes everything again, so only this share of the patches is counted. */
const COUNTED_SHARE = 0.25;
/** Multiples of it fall in step with no period that a game or a tier may have. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

type Messages = Map<string, MessageRow>;

/** A patch, and what was sent since the one before. */
interface Sample {
  patch: number;
  at: number;
  phases: number[];
  clients: number;
  bytes: number;
  maxBytes: number;
  joinBytes: number;
  fields: Meter | undefined;
  messages: Messages;
}

/** Means per recent patch, over all clients. */
export interface Recent {
  bytes: number;
  joinBytes: number;
  /** In bits. */
  fields: Meter;
  messages: MessageRow[];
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
  constructor(readonly next: Meter | undefined) {
    super();
  }

  override add(label: string, bits: number): void {
    super.add(label, bits);
    this.next?.add(label, bits);
  }
}

function addMessage(messages: Messages, type: string, sentBy: SentBy, bytes: number): void {
  const key = `${sentBy} ${type}`;
  const row = messages.get(key);
  if (row) row.bytes += bytes;
  else messages.set(key, { type, sentBy, bytes });
}

export function sumOf<Item>(items: readonly Item[], read: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + read(item), 0);
}

/** Notes times and bytes patch by patch, while a page is open. */
export class Recorder {
  readonly tap = new MessageTap((type, sentBy, bytes) => addMessage(this.messages, type, sentBy, bytes));
  private readonly samples: Sample[] = [];
  private readonly traces = new WeakMap<SourceClient["stats"], Trace>();
  private messages: Messages = new Map();
  private sampleCount = 0;
  private recentCount = 0;
  private totalBytes: number;

  constructor(private readonly source: Source) {
    this.totalBytes = source.totalBytes;
    this.tapClients();
  }

  record(patch: () => boolean): boolean {
    const { source, tap } = this;
    const isCounted = (this.sampleCount * GOLDEN_RATIO) % 1 < COUNTED_SHARE;
    const meter = isCounted ? new SharedMeter(source.meter) : undefined;
    const joinBytes = source.totalBytes - this.totalBytes;
    if (meter) source.meter = meter;
    this.tapClients();
    tap.isPatching = true;
    try {
      return patch();
    } finally {
      tap.isPatching = false;
      if (meter && source.meter === meter) source.meter = meter.next;
      this.sample(meter, joinBytes);
    }
  }

  history(client: SourceClient | undefined): History {
    const { samples } = this;
    const trace = client && this.traceOf(client);
    const first = this.sampleCount - samples.length;
    return {
      patches: samples.map(({ patch }) => patch),
      recent: this.recentCount,
      phases: PHASES.map((_, phase) => samples.map(({ phases, fields }) => (fields ? null : phases[phase]))),
      meanBytes: samples.map(({ bytes, clients }) => bytes / (clients || 1)),
      maxBytes: samples.map(({ maxBytes }) => maxBytes),
      clientBytes: samples.map((_, i) =>
        trace && first + i >= trace.firstSample ? trace.bytes[(first + i) % HISTORY_PATCHES] : null,
      ),
    };
  }

  row(client: SourceClient): ClientRow {
    const { sampleCount, recentCount } = this;
    const { wire, known, heldBack, overBudget, bytes: lastBytes } = client.stats;
    const { firstSample, bytes, lastTrouble } = this.traceOf(client);
    const span = Math.min(recentCount, sampleCount - firstSample);
    let sum = 0;
    for (let i = sampleCount - span; i < sampleCount; i++) sum += bytes[i % HISTORY_PATCHES];
    const troubles = (Object.keys(lastTrouble) as Trouble[]).filter(
      (trouble) => sampleCount - lastTrouble[trouble] <= recentCount,
    );
    const { sessionId } = client.viewer;
    return { sessionId, wire, known, bytes: span > 0 ? sum / span : lastBytes, heldBack, overBudget, troubles };
  }

  recent(): Recent {
    const samples = this.samples.slice(this.samples.length - this.recentCount);
    const counted = samples.filter(({ fields }) => fields);
    const meanOf = (some: Sample[], key: "bytes" | "joinBytes"): number =>
      sumOf(some, (sample) => sample[key]) / (some.length || 1);
    const bytes = meanOf(samples, "bytes");
    // A burst in a counted patch must not make the fields add up to more than was sent.
    const weight = Math.min(1, bytes / meanOf(counted, "bytes") || 1) / counted.length;
    const fields = new Meter();
    for (const sample of counted) sample.fields?.addTo({ add: (label, bits) => fields.add(label, bits * weight) });
    const messages: Messages = new Map();
    for (const sample of samples) {
      for (const row of sample.messages.values()) addMessage(messages, row.type, row.sentBy, row.bytes);
    }
    for (const row of messages.values()) row.bytes /= samples.length;
    return { bytes, joinBytes: meanOf(samples, "joinBytes"), fields, messages: [...messages.values()] };
  }

  private tapClients(): void {
    this.tap.set(this.source.clients().map(({ client }) => client));
  }

  private sample(fields: Meter | undefined, joinBytes: number): void {
    const { source, sampleCount, samples, messages } = this;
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
    const at = Date.now();
    const phases = PHASES.map((phase) => source.times[phase]);
    const patch = source.patches;
    samples.push({ patch, at, phases, clients: clients.length, bytes: sum, maxBytes, joinBytes, fields, messages });
    if (samples.length > HISTORY_PATCHES) samples.shift();
    const fresh = samples.length - samples.findIndex((sample) => at - sample.at <= RECENT_MS);
    this.recentCount = Math.min(samples.length, RECENT_PATCHES, Math.max(MIN_RECENT_PATCHES, fresh));
    this.messages = new Map();
    this.totalBytes = source.totalBytes;
    this.sampleCount++;
  }

  private traceOf({ stats }: SourceClient): Trace {
    const trace = this.traces.get(stats) ?? new Trace(this.sampleCount, stats.heldBack, stats.overBudget);
    this.traces.set(stats, trace);
    return trace;
  }
}
