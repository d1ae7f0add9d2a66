/** Each spoils a frame from the byte `at` on. */
export const DAMAGES = {
  cut: (bytes, at) => bytes.subarray(0, at),
  flip: (bytes, at, random) => bytes.with(at, bytes[at] ^ (1 << random.int(8))),
  zeros: (bytes, at, random) => bytes.slice().fill(0, at, at + 1 + random.int(8)),
  ones: (bytes, at, random) => bytes.slice().fill(255, at, at + 1 + random.int(8)),
  noise: (bytes, at, random) => bytes.map((byte, i) => (i < at ? byte : random.int(256))),
  gap: (bytes, at) => bytes.filter((_, i) => i !== at),
  echo: (bytes, at) => Uint8Array.from([...bytes, ...bytes.subarray(at)]),
};
