import { WebSocketTransport } from "@colyseus/ws-transport";
import { GatewayTransport } from "colyseus-interest/transport";

export const TRANSPORTS = {
  ws: (options) => new WebSocketTransport({ ...options }),
  gateway: (options) => new GatewayTransport({ processes: 1, ...options }),
};

export const newTransport = TRANSPORTS[process.env.TRANSPORT ?? "ws"];
