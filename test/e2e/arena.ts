/** The game that the end-to-end tests play. */
import { Room } from "@colyseus/core";
import { InterestSerializer } from "colyseus-interest";
import { define, make, schema } from "../support/schemas.js";

export const WIRES = ["compact", "schema"];
export const RADIUS = 50;
const CONSENTED = 4000;

export const Player = define("Player", { x: "float64", y: "float64", secret: { type: "string", view: true } });
export const Monster = define("Monster", { x: "float64", y: "float64", hp: "uint16", speech: "string" });
export const World = define("World", { round: "uint16", players: { map: Player }, monsters: { map: Monster } });

export function spawn(state, key, x, y = 0) {
  const monster = make(Monster, { x, y, hp: 100, speech: "" });
  state.monsters.set(key, monster);
  return monster;
}

/** Monsters are given as key to x. */
export function newWorld(monsters = { near: 10, far: 500 }) {
  const state = make(World, { round: 1, players: new schema.MapSchema(), monsters: new schema.MapSchema() });
  for (const [key, x] of Object.entries(monsters)) spawn(state, key, x);
  return state;
}

/** With no hysteresis and no expansion, distance alone says what a client must hold. */
export function interestOptions(options) {
  return {
    radius: RADIUS,
    forgetRadius: RADIUS,
    teleport: false,
    collections: { players: {}, monsters: {} },
    ...options,
  };
}

export function newInterest(options) {
  return new InterestSerializer(interestOptions(options));
}

/** Gives each client a player, and keeps it for a client that drops. Subclasses bring the state and the serializer. */
export class Lobby extends Room {
  onJoin(client, { x = 0, y = 0 } = {}) {
    this.state.players.set(client.sessionId, make(Player, { x, y }));
  }

  async onLeave(client, how) {
    try {
      // 0.16 passes a flag, and later lines the close code.
      if (how !== true && how !== CONSENTED) return await this.allowReconnection(client, 60);
    } catch {
      // The room closed first.
    }
    this.state.players.delete(client.sessionId);
  }
}

export function arena(options) {
  return class Arena extends Lobby {
    state = newWorld();
    interest = newInterest(options).attach(this);
  };
}
