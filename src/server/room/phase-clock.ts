/** Milliseconds that the last patch took. */
export interface PhaseTimes {
  /** Reading, quantizing and comparing the changes. */
  collect: number;
  /** Updating the spatial hash. */
  index: number;
  /** Finding what enters and leaves. Its share of the per-client time is sampled. */
  interest: number;
  /** Scheduling and writing frames. */
  encode: number;
  /** Inside `client.raw`. */
  send: number;
  total: number;
}

/** Reading the clock costs as much as a tenth of a scan, so only one client in this many is timed. */
const CLIENTS_PER_SAMPLE = 16;

/** Times the phases of a patch. */
export class PhaseClock {
  readonly times: PhaseTimes = { collect: 0, index: 0, interest: 0, encode: 0, send: 0, total: 0 };
  private clients = 0;
  private sampled = 0;

  run<Result>(phase: "collect" | "index" | "encode" | "send", action: () => Result): Result {
    const { times } = this;
    const start = performance.now();
    this.clients = this.sampled = 0;
    const result = action();
    times[phase] = performance.now() - start;
    if (phase === "encode") {
      const seeing = (this.sampled * this.clients) / Math.ceil(this.clients / CLIENTS_PER_SAMPLE) || 0;
      times.interest = Math.min(seeing, times.encode);
      times.encode -= times.interest;
    }
    times.total = times.collect + times.index + times.interest + times.encode + times.send;
    return result;
  }

  /** Call once for each client. */
  isSampleDue(): boolean {
    return this.clients++ % CLIENTS_PER_SAMPLE === 0;
  }

  /** Times one client's seeing, which lies within `encode`. */
  sample<Result>(see: () => Result): Result {
    const start = performance.now();
    const result = see();
    this.sampled += performance.now() - start;
    return result;
  }
}
