const { Room, Server } = require("@colyseus/core");
const { schema, t } = require("@colyseus/schema");
const { WebSocketTransport } = require("@colyseus/ws-transport");
const { InterestSerializer } = require("colyseus-interest");

const Unit = schema({ x: t.number(), y: t.number() }, "Unit");
const State = schema({ units: t.map(Unit) }, "State");

class World extends Room {
  state = new State();
  interest = new InterestSerializer({ radius: 50, collections: { units: {} } }).attach(this);

  onCreate() {
    this.state.units.set("near", new Unit({ x: 3, y: 0 }));
    this.state.units.set("far", new Unit({ x: 503, y: 0 }));
    this.onMessage("move", (client, x) => this.state.units.get(client.sessionId).assign({ x }));
  }

  onJoin(client) {
    this.state.units.set(client.sessionId, new Unit({ x: 0, y: 0 }));
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("world", World);
server.listen(Number(process.env.PORT), "127.0.0.1").then(() => console.log("listening"));
