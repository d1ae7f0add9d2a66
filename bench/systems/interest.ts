import { type CollectionOptions, type InterestOptions, InterestSerializer } from "colyseus-interest";
import { type Host, OWNER, schema } from "../classes.js";
import { ANGLE_BITS, FORGET_RADIUS, PATCH_MS, RADIUS, radiiOf, type Scenario, STEP } from "../scenarios.js";
import { CONE, isVisible, isWall, TILE } from "../sight.js";
import type { Simulation } from "../simulation.js";
import { type Entity, World } from "../state.js";
import type { Accuracy, BenchClient, Setup, System } from "./system.js";

function precisionAt(prefix: string): CollectionOptions["precision"] {
  return { [`${prefix}x`]: STEP, [`${prefix}y`]: STEP, heading: { angleBits: ANGLE_BITS } };
}

export const OPTIONS: InterestOptions = {
  radius: RADIUS,
  forgetRadius: FORGET_RADIUS,
  collections: { entities: { precision: precisionAt("") } },
};

const ACCURACY: Accuracy = { position: STEP / 2, heading: Math.PI / 2 ** ANGLE_BITS, fillPatches: 7, lagPatches: 0 };

/** What a system changes in the options that its scenario calls for, and what that costs in accuracy. */
export interface Variant {
  options?: Partial<InterestOptions>;
  collection?: (world: World) => CollectionOptions;
  accuracy?: Partial<Accuracy>;
}

function optionsFor(scenario: Scenario, world: World, variant: Variant): InterestOptions {
  const place = world.content?.placeField;
  const entities: CollectionOptions = {
    precision: precisionAt(place ? `${place}.` : ""),
    ...(place && { position: [`${place}.x`, `${place}.y`] }),
    ...(scenario.hasSizes && { size: (entity: Entity) => entity.size as number }),
    ...(scenario.layers && { layer: "layer" }),
    ...variant.collection?.(world),
  };
  return {
    ...radiiOf(scenario),
    collections: { entities },
    ...(scenario.hasSightRules && {
      visible: (_, entity: Entity) => isVisible(entity.hp),
      fieldOfView: { angle: CONE, heading: "heading", exceptWithin: 0 },
      lineOfSight: { cellSize: TILE, blocked: isWall },
    }),
    ...variant.options,
  };
}

/** The members of a Colyseus room through which a serializer hears of messages and of clients that left. */
class BareRoom {
  readonly patchRate = PATCH_MS;
  readonly leaveListeners: ((client: BenchClient) => void)[] = [];
  readonly _events = {
    on: (event: string, listener: (client: BenchClient) => void): void => {
      if (event === "leave") this.leaveListeners.push(listener);
    },
  };

  setSerializer(): void {}

  _onMessage(client: BenchClient, _message: Uint8Array): void {
    throw new Error(`the serializer refused an acknowledgement from ${client.sessionId}. Update bench/acks.ts.`);
  }
}

export function interestSystem(simulation: Simulation, variant: Variant = {}): Setup {
  const { scenario } = simulation;
  const world = new World(simulation);
  const options = optionsFor(scenario, world, variant);
  const timing = (): Host => (scenario.isTimed ? { sNow: simulation.tick * PATCH_MS } : undefined);
  const start = (): System => {
    const room = new BareRoom();
    const interest = new InterestSerializer(options).attach(room);
    interest.reset(world.state);
    return {
      join(client, index) {
        if (world.content?.ownerFields) {
          client.view = new schema.StateView();
          client.view.add(world.entities[index], OWNER);
        }
        const viewer = interest.viewer(client);
        const targets = simulation.targetsOf(index).map((slot) => world.entities[slot]);
        if (scenario.teams) viewer.follow().join(interest.group(`team ${index % scenario.teams}`).follow(...targets));
        else viewer.follow(...targets);
        viewer.box = scenario.box;
        viewer.seeAll = !!scenario.seesAll;
        client.raw(interest.getFullState(client, timing()));
      },
      leave(client) {
        for (const listener of room.leaveListeners) listener(client);
      },
      patch: (clients) => void interest.applyPatches(clients, world.state, timing()),
      receive: options.datagrams ? (client, message) => room._onMessage(client, message) : undefined,
      bytesPerTick: options.bytesPerTick,
      phases: () => ({ ...interest.stats().phases }),
      decoding: {
        handshake: () => interest.handshake(),
        wire: options.wire ?? "compact",
        accuracy: { ...ACCURACY, sendsEverything: scenario.seesAll, ...variant.accuracy },
      },
    };
  };
  return { game: world, start };
}
