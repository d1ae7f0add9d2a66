import { RESYNC_BYTES, RESYNC_PATCHES, RESYNC_TYPE } from "../protocol/constants.js";
import type { DecodeError, SdkObject } from "./sdk/classes.js";
import { sendBytes } from "./sdk/rooms.js";
import type { Transcoder } from "./transcoder.js";

const MAX_REQUESTS = 3;
/** Colyseus' code for a failure of the application. */
const ERROR_CODE = 526;

/**
 * Asks for a full state when a frame is lost or bad, and tells the game when that cannot help. Call the result after
 * each frame, with its failure if it had one.
 */
export function createHealer(transcoder: Transcoder): (room: SdkObject, error: DecodeError | undefined) => void {
  let requests = 0;
  /** How many frames had been skipped at the last request. */
  let askedAt = 0;
  let cause = "colyseus-interest: the full state never came.";

  return function heal(room, error) {
    const { frames, skipped } = transcoder;
    if (frames && !error) {
      requests = 0;
      return;
    }
    const isOverdue = skipped > 0 && (requests === 0 || skipped - askedAt > 2 * RESYNC_PATCHES);
    if (!error && (!isOverdue || requests > MAX_REQUESTS)) return;
    const mayHeal = error?.mayHeal !== false;
    cause = error?.message ?? cause;
    askedAt = skipped;
    if (mayHeal && requests++ < MAX_REQUESTS) {
      sendBytes(room, RESYNC_TYPE, new Uint8Array(RESYNC_BYTES));
      return;
    }
    const message = mayHeal ? `${cause} Asking for one did not help, so join again.` : cause;
    requests = MAX_REQUESTS + 1;
    room.onError.invoke(ERROR_CODE, message);
    // Most games never listen, and the later SDKs then say nothing.
    console.error(message);
  };
}
