export const LINES = process.env.COLYSEUS_LINE ? [process.env.COLYSEUS_LINE] : ["0.16", "0.17", "0.18"];

/** Node's arguments for running mocha on the line that COLYSEUS_LINE names. */
export function mochaArguments(args) {
  return [
    // Colyseus 0.17 and 0.18 need a global WebSocket to reconnect, which Node 20 hides behind a flag.
    ...(globalThis.WebSocket ? [] : ["--experimental-websocket"]),
    // mocha would otherwise `require` the tests, past the hook that picks the line.
    "--no-experimental-require-module",
    // The random games make much short-lived garbage.
    "--min-semi-space-size=32",
    "--import=tsx",
    "--import=./test/lines/line.mjs",
    ...[
      "node_modules/mocha/bin/mocha.js",
      "--require=./test/support/failed-patches.mjs",
      "--timeout=60000",
      "--exit",
      ...args,
    ],
  ];
}
