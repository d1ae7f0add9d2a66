interface Corkable {
  cork?(): void;
  uncork?(): void;
}

/** `ws` keeps its TCP or TLS stream in `_socket`. Other transports have none, and bare clients have no `ref`. */
interface WithStream {
  ref?: { _socket?: Corkable | null };
}

/**
 * Hands the frames to `client.raw` in order. On the ws transport they leave in one system call.
 * Only the stream underneath is held, so whatever wraps or delays `raw` still sees each frame.
 */
export function sendTogether(client: { raw(bytes: Uint8Array): void }, frames: readonly Uint8Array[]): void {
  const stream = frames.length > 1 ? (client as WithStream).ref?._socket : undefined;
  stream?.cork?.();
  try {
    for (let i = 0; i < frames.length; i++) client.raw(frames[i]);
  } finally {
    stream?.uncork?.();
  }
}
