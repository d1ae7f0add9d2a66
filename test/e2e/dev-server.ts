/** A dev-mode server in a process of its own, since Colyseus keeps its cache in the working directory. */
import { Server } from "@colyseus/core";
import { arena, newWorld, spawn, WIRES } from "./arena.js";
import { newTransport } from "./transports.js";

const [host, port] = process.argv.slice(2);
const server = new Server({ transport: newTransport(), devMode: true, greet: false });

for (const wire of WIRES) {
  class DevArena extends arena({ wire }) {
    onCreate() {
      this.state = newWorld({});
      this.onMessage("spawn", (_, { key, x }) => spawn(this.state, key, x));
      this.onMessage("edit", (_, { key, ...values }) => Object.assign(this.state.monsters.get(key), values));
    }

    onRestoreRoom() {
      this.state.round++;
      this.state.monsters.delete("doomed");
    }
  }
  server.define(wire, DevArena);
}

// This also ends the process if the test dies.
process.on("disconnect", () => server.gracefullyShutdown());
await server.listen(Number(port), host);
process.send("listening");
