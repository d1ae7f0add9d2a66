// Exports what each entry gives, without annotations, so that the compiler has to name its type in a declaration file.
import { type Client, definePlugins, Room } from "@colyseus/core";
import { MapSchema, Schema, type } from "@colyseus/schema";
import * as sdk from "@colyseus/sdk";
import { type CollectionOptions, type InterestOptions, InterestSerializer } from "colyseus-interest";
import { followWorld, interestOf, registerInterest } from "colyseus-interest/client";
import { inspector } from "colyseus-interest/inspector";
import { InterestPlugin } from "colyseus-interest/plugin";
import { TestRoom } from "colyseus-interest/testing";
import { GatewayTransport } from "colyseus-interest/transport";
import { startWorld, Zone } from "colyseus-interest/world";

export class Unit extends Schema {
  @type("number") x = 0;
  @type("number") y = 0;
}

export class Ship extends Unit {
  @type("number") z = 0;
  @type("number") w = 1;
}

export class State extends Schema {
  @type({ map: Unit }) units = new MapSchema<Unit>();
  @type({ map: Unit }) towers = new MapSchema<Unit>();
}

export const options: InterestOptions<State> = { radius: 50, collections: { units: {} } };
const collection: CollectionOptions<Unit> = {};
export const copies = [{ ...options }, { ...collection }] as const;

export class World extends Room {
  typed = new InterestSerializer<State>({ radius: 50, collections: { units: {} } }).attach(this);
  named = new InterestSerializer<State, "units">({ radius: 50, collections: { units: {} } }).attach(this);
  inferred = new InterestSerializer(options).attach(this);
  untyped = new InterestSerializer({ radius: 50, collections: { units: {} } }).attach(this);
  plugins = definePlugins([new InterestPlugin<State>({ radius: 50, collections: { units: {} } })]);
  zone = new Zone(this, this.named, { pack: (unit) => unit.x, onArrive: (unit, x) => unit.assign({ x }) });
  untypedZone = new Zone(this, this.untyped);
  bounds = this.zone.bounds;
  own = this.zone.own("units");
}

export const plugins = [
  new InterestPlugin(options),
  new InterestPlugin<State, "units">({ radius: 50, collections: { units: {} } }),
  new InterestPlugin({ radius: 50, collections: { units: {} } }),
] as const;

export const createSerializer = <S extends Schema>(given: InterestOptions<S>) => new InterestSerializer(given);
export const createPlugin = <S extends Schema>(given: InterestOptions<S>) => new InterestPlugin<S>(given);
export const nearIn = <S extends Schema>(given: InterestSerializer<S>) => given.near({ x: 0, y: 0 }, 5);

declare const client: Client;
const { typed: interest } = new World();
export const viewer = interest.viewer(client);
export const group = interest.group("red");
export const near = interest.near(new Unit(), 5);
export const viewers = interest.viewersOf(new Unit());
export const stats = interest.stats();
export const explanation = viewer.explain(new Unit());
export const viewerMembers = { ...viewer };
export const statsMembers = { ...stats };
export const explanationMembers = { ...explanation };

export const testRoom = new TestRoom({ sdk, state: new State(), radius: 50, collections: { units: {} } });
export const typedTestRoom = new TestRoom<State>({ sdk, state: new State(), ...options });
export const testInterest = testRoom.interest;
export const tester = testRoom.join("me");
export const testerMembers = { ...tester };

export const Decoder = registerInterest(sdk);
export const decoder = new Decoder<State>();
export const view = interestOf(tester.room);
export const velocity = view.velocity(new Unit());
export const rotation = view.sampleRotation(new Ship(), ["x", "y", "z", "w"]);

export const transport = new GatewayTransport({ processes: 1 });
export const panel = inspector({ authorize: () => true });

export const started = startWorld("world", { columns: 2, rows: 1, size: 900, share: [0, 2] });
export const followed = followWorld(new sdk.Client(), tester.room);
