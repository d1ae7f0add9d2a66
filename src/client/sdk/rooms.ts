import { Code } from "../../protocol/constants.js";
import { DecodeError, type SdkObject } from "./classes.js";

export function sendBytes(room: SdkObject, type: string, bytes: Uint8Array): void {
  if (room.connection?.isOpen !== false) room.sendBytes?.(type, bytes);
}

/** A serializer is never told its room, so this steps in where the room takes a message. */
export function superviseRooms(prototype: SdkObject): void {
  const receive = prototype?.onMessageCallback;
  if (!receive) return;
  const wrapped = new WeakSet<object>();
  prototype.onMessageCallback = function (this: SdkObject, event: unknown): void {
    const { connection } = this;
    // The SDK confirms a join in the midst of its own handler, so the only way to add to that is on the connection.
    if (connection && !wrapped.has(connection)) {
      const { send } = connection;
      wrapped.add(connection);
      connection.send = (bytes: Uint8Array): unknown =>
        send.call(connection, (bytes[0] === Code.Join && this.serializer?.confirmJoin?.(this, bytes)) || bytes);
    }
    let failure: DecodeError | undefined;
    try {
      receive.call(this, event);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      failure = error;
    }
    this.serializer?.heal?.(this, failure);
  };
}
