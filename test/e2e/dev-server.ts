/** A dev-mode server in a process of its own, since Colyseus keeps its cache in the working directory. */
import { Server } from "@colyseus/core";
import { build, put } from "../support/arena.js";
import { addFields, define, schema } from "../support/schemas.js";
import { arena, Lobby, newInterest, newWorld, Player, spawn, WIRES } from "./arena.js";
import { newTransport } from "./transports.js";

const [host, port] = process.argv.slice(2);
const server = new Server({ transport: newTransport(), devMode: true, greet: false });

/** Colyseus restores only into collections that a constructor has made. */
class Beast extends schema.Schema {
  constructor() {
    super();
    this.marks = new schema.MapSchema();
  }
}
addFields(Beast, { x: "float64", y: "float64", name: "string", marks: { map: "string" }, prey: Beast });
const Den = define("Den", {
  round: "uint16",
  players: { map: Player },
  monsters: { map: Beast },
  herd: [Beast],
  boss: Beast,
  pet: Beast,
  victim: Beast,
  calf: Beast,
  ranking: [Beast],
  byRole: { map: Beast },
});

for (const wire of [...WIRES, "auto"]) {
  class DevDen extends Lobby {
    state = build(Den, { round: 1 });
    interest = newInterest({ wire, teleport: {}, collections: { players: {}, monsters: {}, herd: {} } }).attach(this);

    onCreate() {
      const { state } = this;
      const { monsters } = state;
      state.herd.push(build(Beast, { name: "cow", x: 900, y: 0 }));
      this.onMessage("populate", () => {
        const [gone, dead, far, near, edge] = Object.entries({ gone: 5, dead: 600, far: 500, near: 10, edge: 45 }).map(
          ([name, x]) => put(monsters, name, Beast, { name, x }),
        );
        state.herd.push(build(Beast, { name: "calf", x: 700, y: 0 }));
        Object.assign(state, { boss: far, pet: near, victim: dead, calf: state.herd[1] });
        state.ranking.push(dead, far, gone, near);
        for (const [role, beast] of Object.entries({ dead, far, near })) state.byRole.set(role, beast);
        [near.prey, edge.prey] = [far, gone];
        for (const mark of ["a", "b"]) near.marks.set(mark, mark);
      });
      this.onMessage("cull", () => {
        monsters.delete("dead");
        monsters.get("near").marks.delete("a");
      });
      this.onMessage("gather", () => {
        for (const beast of [monsters.get("far"), state.calf]) beast.x = 20;
        monsters.get("near").marks.set("c", "c");
      });
    }

    onCacheRoom() {
      return { round: this.state.round };
    }

    onRestoreRoom({ round }) {
      this.state.round = round + 1;
      this.state.monsters.delete("gone");
    }
  }
  server.define(`den-${wire}`, DevDen);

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

process.on("message", (message) => message === "stop" && server.gracefullyShutdown());
// This ends the process if the test dies.
process.on("disconnect", () => server.gracefullyShutdown());
await server.listen(Number(port), host);
process.send("listening");
