import { Code, MARKER, NAME, VERSION_TYPE, WIRE_VERSION } from "../../protocol/constants.js";
import { DecodeError, type SdkObject } from "./classes.js";

const LACKS = "On this wire interestOf() does not smooth, and has no radius, view or removal reason.";

/** Stock handshakes and full states are empty or start with a byte of 0x80 or more. */
export function isCompact(bytes: Uint8Array, offset: number): boolean {
  return bytes[offset] < 0x80;
}

/** Finds out which wire one room's server sends. The first full state settles that for good. */
export class Negotiation {
  /** Undefined until then. */
  isCompact: boolean | undefined = undefined;
  /** Whether a full state is the next thing that the server owes. */
  isJoining = false;
  private isNeeded = false;
  private hasWarned = false;

  /** Adds our version and our last frame to the message that confirms a join. A room without the plugin ignores both. */
  confirm(room: SdkObject, confirmation: Uint8Array, frame = 0): Uint8Array {
    this.isJoining = true;
    // The compact wire could not build on what the stock one has left in the decoder.
    if (this.isCompact === false) return confirmation;
    if (this.isCompact === undefined) {
      room.onMessage(VERSION_TYPE, (bytes: Uint8Array) =>
        this.warn(
          `the server has wire version ${bytes[0]} and this client reads version ${WIRE_VERSION}, ` +
            `so it gets Colyseus' own, larger frames. Install the same version of ${NAME} on both.`,
        ),
      );
    }
    return new Uint8Array([Code.Join, MARKER, WIRE_VERSION, frame, frame >> 8, frame >> 16, frame >> 24]);
  }

  noteFullState(hasMarker: boolean): void {
    const { isJoining } = this;
    this.isJoining = false;
    if (isJoining && this.isCompact && !hasMarker) {
      throw new DecodeError("the server has restarted with another wire. Join again.");
    }
    this.isCompact = this.isCompact || hasMarker;
    if (!this.isCompact && this.isNeeded)
      this.warn('this room does not send the compact wire. Check that it calls attach(this), without wire: "schema".');
  }

  /** For `interestOf`. False once the room is known to lack the compact wire, unless the game has been told what it does without. */
  require(): boolean {
    this.isNeeded = true;
    return this.isCompact !== false || this.hasWarned;
  }

  private warn(cause: string): void {
    if (!this.hasWarned) console.warn(`${NAME}: ${cause} ${LACKS}`);
    this.hasWarned = true;
  }
}

/** Whether the stock decoder has the instance in its state. Each line keeps the id in another place. */
export function isInState({ root }: SdkObject, instance: SdkObject): boolean {
  return root.refCount[root.refIds?.get(instance) ?? instance?.["~refId"] ?? instance?.[Symbol.for("$refId")]] > 0;
}
