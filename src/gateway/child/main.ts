/**
 * This folder owns the program of a gateway process, which is built as `gateway.js` and imports nothing of Colyseus.
 * It takes sockets and batches from the room's process. It gives WebSocket frames to the clients, and their input to
 * the room.
 */

import { Socket } from "node:net";
import { BatchReader } from "../batches.js";
import { type Handover, Kind, TO_GATEWAY_FD, TO_ROOM_FD } from "../protocol.js";
import { Switchboard } from "./switchboard.js";
import { Uplink } from "./uplink.js";

/** How long closing handshakes may take once the room's process is gone. */
const GRACE_MS = 1000;

// Terminals and service managers send these to the whole group, and a graceful shutdown still needs the sockets.
for (const signal of ["SIGINT", "SIGTERM", "SIGUSR2"]) process.on(signal, () => {});

const uplink = new Uplink(new Socket({ fd: TO_ROOM_FD, readable: false }));
const switchboard = new Switchboard(JSON.parse(process.argv[2]), uplink);
const reader = new BatchReader(switchboard);

function exit(): void {
  uplink.flush();
  process.exit(0);
}

// The kernel closes this pipe however the room's process ends.
new Socket({ fd: TO_GATEWAY_FD, writable: false })
  .on("data", (chunk: Buffer) => reader.read(chunk))
  .on("error", () => {})
  .on("close", () => {
    setTimeout(exit, GRACE_MS);
    switchboard.windDown(exit);
  });
process.on("message", (handover: Handover, stream: Socket | undefined) => switchboard.accept(handover, stream));
// Node answers on its own channel without a callback, which raises an error here once the room's process is gone.
process.on("error", () => {});
uplink.post(Kind.Ready, 0);
