interface Corkable {
  cork?(): void;
  uncork?(): void;
}

/** `ws` keeps its TCP or TLS stream in `_socket`. Other transports have none, and bare clients have no `ref`. */
interface WithStream {
  ref?: { _socket?: Corkable | null };
}

/**
 * Hands the frames to `client.raw` in order, and takes them off the list. If that throws, the rest stay on it.
 * On the ws transport they leave in one system call. Only the stream underneath is held, so whatever wraps or delays
 * `raw` still sees each frame.
 */
export function sendTogether(client: { raw(bytes: Uint8Array): void }, frames: Uint8Array[]): void {
  const stream = frames.length > 1 ? (client as WithStream).ref?._socket : undefined;
  let sent = 0;
  stream?.cork?.();
  try {
    for (; sent < frames.length; sent++) client.raw(frames[sent]);
  } finally {
    frames.splice(0, sent);
    stream?.uncork?.();
  }
}
