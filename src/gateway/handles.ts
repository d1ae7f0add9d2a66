/** The things that Node's streams have no public way to do. Each is skipped where the handle lacks the means. */
import { writeSync } from "node:fs";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";

const PATIENCE_MS = 2000;

interface Handle {
  fd: number;
  bytesWritten: number;
  writeQueueSize: number;
  readStop?(): void;
}

interface Listener {
  _connections: number;
  _emitCloseIfDrained?(): void;
}

function handleOf(stream: Duplex): Handle | null | undefined {
  return (stream as { _handle?: Handle | null })._handle;
}

/** Node goes on reading a socket that it has sent away, which would take a quick client's first bytes from the gateway. */
export function stopReading(socket: Duplex): void {
  handleOf(socket)?.readStop?.();
}

/** Node would have the socket's server ask the child for its connections, and wait for good once that has died. */
export function withoutServer(socket: Duplex): Socket {
  return Object.assign(socket as Socket, { server: null });
}

/** Counts a connection among its server's until the result is called, so that `close` waits for it as for any other. */
export function keepCounted(socket: Duplex): () => void {
  const server = (socket as { _server?: Listener | null })._server;
  if (!server) return () => {};
  server._connections++;
  return () => {
    server._connections--;
    server._emitCloseIfDrained?.();
  };
}

/** Blocks until the kernel has the rest of `chunks`, which were written to the pipe from byte `position` on. */
export function finishWriting(pipe: Duplex, chunks: readonly Buffer[], position: number): void {
  const handle = handleOf(pipe);
  if (!handle || !(handle.fd >= 0)) return;
  const deadline = Date.now() + PATIENCE_MS;
  let rest = Buffer.concat(chunks).subarray(handle.bytesWritten - handle.writeQueueSize - position);
  while (rest.length > 0 && Date.now() < deadline) {
    try {
      rest = rest.subarray(writeSync(handle.fd, rest));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}
