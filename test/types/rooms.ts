import { type Client, definePlugins, Room } from "@colyseus/core";
import * as Colyseus from "@colyseus/sdk";
import { InterestSerializer } from "colyseus-interest";
import { interestOf, registerInterest } from "colyseus-interest/client";
import { InterestPlugin } from "colyseus-interest/plugin";
import { TestRoom } from "colyseus-interest/testing";
import { type Monster, Player, WorldState } from "./state.js";

export class World extends Room {
  state = new WorldState();
  interest = new InterestSerializer<WorldState>({
    radius: 50,
    collections: {
      players: { precision: { x: 0.01, y: 0.01, heading: { angleBits: 8 } } },
      monsters: { position: ["position.x", "position.z"] },
    },
  }).attach(this);

  onJoin(client: Client): void {
    const player = new Player();
    const viewer = this.interest.viewer(client);
    viewer.follow(player, { x: 0, y: 0 }).pin(player);
    viewer.radius = 80;
    this.interest.emit("hit", { damage: 1 }, { between: [player, player] });
    this.interest.emit("bang", undefined, { at: { x: 0, y: 0 }, radius: 30 });
    // @ts-expect-error: it takes the client
    this.interest.viewer(client.sessionId);
    // @ts-expect-error: it takes entities and points
    viewer.follow("me");
  }
}

export class ByHand extends Room<{ state: WorldState }> {
  onCreate(): void {
    this.setSerializer(new InterestSerializer<WorldState>({ radius: 50, collections: { players: {} } }));
  }
}

export class Teams extends Room<{ state: WorldState }> {
  interest = new InterestSerializer<WorldState>({
    radius: 50,
    collections: { players: {} },
    visible: (viewer, entity) => !(entity instanceof Player) || entity.team === viewer.entity.team,
  }).attach(this);
}

export class WithPlugin extends Room<{ state: WorldState }> {
  state = new WorldState();
  plugins = definePlugins([new InterestPlugin<WorldState>({ radius: 50, collections: { players: {} } })]);

  onJoin(client: Client): void {
    this.plugins.interest.viewer(client).seeAll = true;
  }
}

// @ts-expect-error: the plugin checks paths too
new InterestPlugin<WorldState>({ radius: 50, collections: { playres: {} } });

export async function play(url: string): Promise<number> {
  const Decoder = registerInterest(Colyseus);
  new Decoder<WorldState>().getState().players satisfies WorldState["players"];
  const room = await new Colyseus.Client(url).joinOrCreate("world", {}, WorldState);
  // @ts-expect-error: it takes the module
  registerInterest(Colyseus.Client);
  return interestOf(room).sample(room.state.leader as Player, "x");
}

export function draw(room: object, player: Player, monster: Monster, unknown: object, name: string): void {
  const loose = JSON.parse(name);
  const interest = interestOf(room);
  interest.sample(player, "heading", performance.now());
  interest.sample(player, "target.x");
  interest.sample(monster, "position.z");
  interest.sample(name ? player : monster, "floor");
  interest.sample(player, name);
  interest.sample(unknown, "anything");
  interest.sample(loose, "any.thing");
  interest.sampleRotation(player, ["x", "y", "heading", "target.y"]);
  interest.sampleRotation(player, [name, name, name, name]);
  interest.delay = undefined;
  interest.delay satisfies number;
  // @ts-expect-error: it has no such field
  interest.sample(player, "xx");
  // @ts-expect-error: it is no number
  interest.sample(player, "team");
  // @ts-expect-error: nor is this
  interest.sample(monster, "position");
  // @ts-expect-error: a collection's size is no field
  interest.sample(player, "scores.length");
  // @ts-expect-error: the four are checked too
  interest.sampleRotation(player, ["x", "y", "heading", "w"]);
}

const room = new TestRoom({ sdk: Colyseus, state: new WorldState(), radius: 50, collections: { players: {} } });
room.join("me").state.players.get("me") satisfies Player | undefined;
room.interest.near({ x: 0, y: 0 }, 5) satisfies Player[];
export const widened: TestRoom<WorldState> = room;
export const untyped: TestRoom = room;

// The entities of callbacks are those of the filtered collections, whether inferred or named.
new TestRoom({
  sdk: Colyseus,
  state: new WorldState(),
  radius: 50,
  collections: { players: { position: ["y", "x"], size: (player) => player.heading } },
  visible: (viewer, entity) => entity.team === viewer.data.team,
  onWake: (entity) => entity satisfies Player,
});
const named = new InterestPlugin<WorldState, "players" | "monsters">({
  radius: 50,
  collections: { players: {}, monsters: { position: ["position.x", "position.z"] } },
  onLeave: (_, entity, reason) => reason === "deleted" && (entity instanceof Player ? entity.team : entity.floor),
});
named.near(new Player(), 5, "monsters")[0].floor satisfies number;
named.configure({ radius: 20, tiers: undefined, visible: (_, entity) => entity instanceof Player });
// @ts-expect-error: it is not filtered
named.near(new Player(), 5, "world.items");
// @ts-expect-error: it cannot change
named.configure({ wire: "schema" });

// @ts-expect-error: the state's type is inferred, so paths are checked
new TestRoom({ sdk: Colyseus, state: new WorldState(), radius: 50, collections: { playres: {} } });

export class Squads extends Room {
  state = new WorldState();
  interest = new InterestSerializer<WorldState, "players", { team: string }>({
    radius: 50,
    box: { width: 80, height: 45 },
    collections: {
      players: { limit: 40, ignores: ["fieldOfView"], everywhere: { fields: ["team"], whenHidden: true } },
    },
    visible: (viewer, player) => viewer.data.team === player.team,
    lineOfSight: { test: (target, player) => target.x < player.x, every: 2 },
    // @ts-expect-error: the data has no such field
    onEnter: (viewer) => viewer.data.score,
  }).attach(this);

  spectate(client: Client, star: Client): void {
    const viewer = this.interest.viewer(client).mirror(this.interest.viewer(star)).forget();
    viewer.pin(new Player(), { every: 2 }).data.team = "red";
    // @ts-expect-error: a team is a string
    viewer.data.team = 1;
  }
}
