import { RESYNC_BYTES, RESYNC_PATCHES, RESYNC_TYPE } from "../protocol/constants.js";
import { DecodeError, type SdkObject } from "./sdk/classes.js";
import type { Transcoder } from "./transcoder.js";

const MAX_REQUESTS = 3;
/** Colyseus' code for a failure of the application. */
const ERROR_CODE = 526;

/** Asks for a full state when a frame is lost or bad, and tells the game when that cannot help. */
export class Healer {
  private requests = 0;
  /** How many frames had been skipped at the last request. */
  private askedAt = 0;
  private cause = "colyseus-interest: the full state never came.";

  constructor(private readonly transcoder: Transcoder) {}

  /** Call after each frame, with its failure if it had one. */
  check(room: SdkObject, error: DecodeError | undefined): void {
    const { frames, skipped } = this.transcoder;
    if (frames && !error) {
      this.requests = 0;
      return;
    }
    const isOverdue = skipped > 0 && (this.requests === 0 || skipped - this.askedAt > 2 * RESYNC_PATCHES);
    if (!error && (!isOverdue || this.requests > MAX_REQUESTS)) return;
    this.cause = error?.message ?? this.cause;
    this.askedAt = skipped;
    if (error?.mayHeal !== false && this.requests++ < MAX_REQUESTS) {
      if (room.connection?.isOpen !== false) room.sendBytes(RESYNC_TYPE, new Uint8Array(RESYNC_BYTES));
      return;
    }
    const advice = error?.mayHeal === false ? "" : " Asking for one did not help, so join again.";
    this.requests = MAX_REQUESTS + 1;
    room.onError.invoke(ERROR_CODE, this.cause + advice);
    // Most games never listen, and the later SDKs then say nothing.
    console.error(this.cause + advice);
  }
}

/** A serializer is never told its room, so failures are caught where the room hands it a frame. */
export function superviseRooms(prototype: SdkObject): void {
  const receive = prototype?.onMessageCallback;
  if (!receive) return;
  prototype.onMessageCallback = function (this: SdkObject, event: unknown): void {
    let failure: DecodeError | undefined;
    try {
      receive.call(this, event);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      failure = error;
    }
    this.serializer?.healer?.check(this, failure);
  };
}
