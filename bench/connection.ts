import { Acknowledger } from "./acks.js";
import type { Host } from "./classes.js";
import type { Recording } from "./recording.js";
import type { BenchClient } from "./systems/system.js";

/** The server's end of a client that has no socket. It counts what it is sent, and a sampled one records it. */
export class Connection implements BenchClient {
  readonly state = 1;
  view: Host = undefined;
  /** Since someone last set it to 0. */
  bytes = 0;
  readonly acknowledger: Acknowledger | undefined;
  readonly rawUnreliable: ((bytes: Uint8Array) => void) | undefined;
  private isNew = true;

  constructor(
    readonly sessionId: string,
    readonly index = 0,
    private readonly recording: Recording | undefined = undefined,
    hasDatagrams = false,
  ) {
    this.acknowledger = hasDatagrams ? new Acknowledger() : undefined;
    this.rawUnreliable = hasDatagrams ? this.sendPacket : undefined;
  }

  raw(bytes: Uint8Array): void {
    this.bytes += bytes.length;
    this.acknowledger?.noteFrame(bytes);
    this.recording?.add({ client: this.index, kind: this.isNew ? "join" : "reliable", bytes });
    this.isNew = false;
  }

  private sendPacket(bytes: Uint8Array): void {
    this.bytes += bytes.length;
    this.acknowledger?.notePacket(bytes);
    this.recording?.add({ client: this.index, kind: "datagram", bytes });
  }
}
