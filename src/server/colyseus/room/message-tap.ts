import { Code } from "../../../protocol/constants.js";
import { type HostObject, schema } from "../schema/instances.js";
import type { InterestClient } from "./room.js";

export type SentBy = "broadcast" | "send" | "emit";

/** The answer to a client's `request`, from 0.18 on. It has no type. */
const RESPONSE = 22;

function typeOf(frame: Uint8Array): string | undefined {
  if (frame[0] === RESPONSE) return "(responses)";
  if (frame[0] !== Code.Message && frame[0] !== Code.MessageBytes) return undefined;
  const { decode } = schema;
  const at = { offset: 1 };
  return String(decode.stringCheck(frame, at) ? decode.string(frame, at) : decode.number(frame, at));
}

/** Returns the function that takes the wrapper off. One that the game has wrapped in turn has to stay, and does nothing. */
function wrap(client: HostObject, name: string, around: (call: () => unknown, first: never) => unknown): () => void {
  if (typeof client[name] !== "function") return () => {};
  const own = Object.hasOwn(client, name) ? client[name] : undefined;
  let isOn = true;
  const wrapper = (...values: unknown[]): unknown => {
    // `simulateLatency` replaces the prototype's, at any time.
    const call = (): unknown => (own ?? Object.getPrototypeOf(client)[name]).apply(client, values);
    return isOn ? around(call, values[0] as never) : call();
  };
  client[name] = wrapper;
  return () => {
    isOn = false;
    if (client[name] !== wrapper) return;
    if (own) client[name] = own;
    else delete client[name];
  };
}

/** Reports each message as it reaches a client's socket. It wraps the clients' own methods, so it leaves no cost behind. */
export class MessageTap {
  /** What goes out during a patch is an event, unless the room has queued it. */
  isPatching = false;
  private isSending = false;
  private readonly queued = new WeakMap<Uint8Array, SentBy>();
  private readonly unwrappers = new Map<InterestClient, (() => void)[]>();

  constructor(private readonly onMessage: (type: string, sentBy: SentBy, bytes: number) => void) {}

  add(client: InterestClient): void {
    if (this.unwrappers.has(client)) return;
    const send = (call: () => unknown): unknown => {
      this.isSending = true;
      try {
        return call();
      } finally {
        this.isSending = false;
      }
    };
    const enqueue = (call: () => unknown, frame: Uint8Array): unknown => {
      if (frame instanceof Uint8Array)
        this.queued.set(frame, this.isSending || frame[0] === RESPONSE ? "send" : "broadcast");
      return call();
    };
    const raw = (call: () => unknown, frame: Uint8Array): unknown => {
      const result = call();
      const type = typeOf(frame);
      if (type !== undefined)
        this.onMessage(type, this.queued.get(frame) ?? (this.isPatching ? "emit" : "send"), frame.length);
      return result;
    };
    this.unwrappers.set(client, [
      wrap(client, "send", send),
      wrap(client, "sendBytes", send),
      wrap(client, "enqueueRaw", enqueue),
      wrap(client, "raw", raw),
    ]);
  }

  /** Taps these clients, and no others. */
  set(clients: readonly InterestClient[]): void {
    const kept = new Set(clients);
    for (const [client, unwrappers] of this.unwrappers) {
      if (kept.has(client)) continue;
      for (const unwrap of unwrappers.reverse()) unwrap();
      this.unwrappers.delete(client);
    }
    for (const client of clients) this.add(client);
  }
}
