// Serves the `World` class of the given module as the room "world".
import { pathToFileURL } from "node:url";
import { Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";

const { World } = await import(pathToFileURL(process.argv[2]).href);
if (!World) throw new Error("Client blocks need a block named server.ts that exports the class World.");
const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("world", World);
await server.listen(Number(process.env.PORT), "127.0.0.1");
console.log("listening");
