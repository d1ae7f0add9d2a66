import { type CollectionOptions, type InterestOptions, InterestSerializer, type Viewer } from "colyseus-interest";
import { type Host, OWNER, schema } from "../classes.js";
import {
  ANGLE_BITS,
  FORGET_RADIUS,
  PATCH_MS,
  RADIUS,
  radiiOf,
  type Scenario,
  STEP,
  separatesPlayers,
} from "../scenarios.js";
import { CONE, isVisible, isWall, rayIn, TILE } from "../sight.js";
import type { Simulation } from "../simulation.js";
import { type Entity, SCOREBOARD, World } from "../state.js";
import type { Accuracy, BenchClient, Setup, System } from "./system.js";
import { mergeVariants, type Variant } from "./variants.js";

function precisionAt(prefix: string): CollectionOptions["precision"] {
  return { [`${prefix}x`]: STEP, [`${prefix}y`]: STEP, heading: { angleBits: ANGLE_BITS } };
}

export const OPTIONS: InterestOptions = {
  radius: RADIUS,
  forgetRadius: FORGET_RADIUS,
  collections: { entities: { precision: precisionAt("") } },
};

const ACCURACY: Accuracy = { position: STEP / 2, heading: Math.PI / 2 ** ANGLE_BITS, fillPatches: 7, lagPatches: 0 };

/** Patches after which a budget that is a share of the frames starts to measure them, and to bind. */
const MEASURED_FROM = 12;
const BOUND_FROM = 20;
/** Below this, an entry does not fit beside the followed entity's update. */
const MIN_BUDGET = 32;
const [JOINING, JOINED, JOIN_ROOM] = [0, 1, 10];

/** An option that the scenario does not use is left out, because `--against` may run a revision that lacks it. */
function optionsFor(scenario: Scenario, world: World, variant: Variant): InterestOptions {
  const place = world.content?.placeField;
  const entities: CollectionOptions = {
    precision: precisionAt(place ? `${place}.` : ""),
    ...(place && { position: [`${place}.x`, `${place}.y`] }),
    ...(scenario.hasSizes && { size: (entity: Entity) => entity.size as number }),
    ...(scenario.layers && { layer: "layer" }),
    ...(scenario.limit && { limit: scenario.limit }),
    ...variant.collection?.(world),
  };
  const { remember: _, ...players } = entities;
  const everywhere = { fields: SCOREBOARD, ...(scenario.listsHidden && { whenHidden: true }) };
  return {
    ...radiiOf(scenario),
    collections: {
      ...(separatesPlayers(scenario) && { players: { ...players, ...(scenario.hasScoreboard && { everywhere }) } }),
      entities: { ...entities, ...(scenario.lootIgnoresCone && { ignores: ["fieldOfView"] }) },
    },
    ...(scenario.hides && { visible: (_, entity: Entity) => isVisible(entity.hp) }),
    ...(scenario.hasCone && { fieldOfView: { angle: CONE, heading: "heading", exceptWithin: 0 } }),
    ...(scenario.hasWalls && {
      lineOfSight: scenario.hasRays ? { test: rayIn(world) } : { cellSize: TILE, blocked: isWall },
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

  /** A client that has not confirmed its join like this gets the compact wire. */
  confirmWithoutDecoder(client: BenchClient): void {
    client.state = JOINING;
    this._onMessage(client, Uint8Array.of(JOIN_ROOM));
  }

  _onMessage(client: BenchClient, message: Uint8Array): void {
    if (message[0] === JOIN_ROOM) {
      client.state = JOINED;
      return;
    }
    throw new Error(`the serializer refused an acknowledgement from ${client.sessionId}. Update bench/acks.ts.`);
  }
}

export function interestSystem(simulation: Simulation): Setup {
  const { scenario } = simulation;
  const variant = mergeVariants(scenario.variants);
  const world = new World(simulation);
  const options = optionsFor(scenario, world, variant);
  const timing = (): Host => (scenario.isTimed ? { sNow: simulation.tick * PATCH_MS } : undefined);
  // Multiples of the golden ratio halve any sample that takes every nth client.
  const isStock = (index: number): boolean => !!variant.isMixed && Math.imul(index, 0x9e3779b1) < 0;
  const start = (): System => {
    const room = new BareRoom();
    const interest = new InterestSerializer(options).attach(room);
    interest.reset(world.state);
    const viewers: Viewer[] = [];
    let patches = 0;
    let measured = 0;
    const bind = (share: number): void => {
      const all = Object.values(interest.stats().clients);
      measured += all.reduce((sum, { bytes }) => sum + bytes, 0) / all.length / (BOUND_FROM - MEASURED_FROM);
      if (patches === BOUND_FROM)
        interest.configure({ bytesPerTick: Math.max(MIN_BUDGET, Math.round(share * measured)) });
    };
    return {
      join(client, index) {
        if (world.content?.ownerFields && !simulation.isMirror(index)) {
          client.view = new schema.StateView();
          client.view.add(world.entities[index], OWNER);
        }
        const viewer = interest.viewer(client);
        const targets = simulation.targetsOf(index).map((slot) => world.entities[slot]);
        if (scenario.teams) viewer.follow().join(interest.group(`team ${index % scenario.teams}`).follow(...targets));
        else if (!scenario.squad) viewer.follow(...targets);
        else
          viewer
            .follow(world.entities[index])
            .join(interest.group(`squad ${Math.floor(index / scenario.squad)}`).follow(...targets));
        viewers[index] = viewer;
        if (simulation.isMirror(index)) viewer.mirror(viewers[index - 1]);
        for (const slot of simulation.partyOf(index)) viewer.pin(world.entities[slot], { every: variant.pinEvery });
        viewer.seeAll = !!scenario.seesAll;
        viewer.box = scenario.box;
        if (isStock(index)) room.confirmWithoutDecoder(client);
        client.raw(interest.getFullState(client, timing()));
      },
      leave(client) {
        for (const listener of room.leaveListeners) listener(client);
      },
      patch(clients) {
        if (variant.forgetEvery && simulation.tick % variant.forgetEvery === 0)
          for (const viewer of viewers) viewer.forget();
        interest.applyPatches(clients, world.state, timing());
        if (variant.budgetShare && ++patches > MEASURED_FROM && patches <= BOUND_FROM) bind(variant.budgetShare);
      },
      isBehind: () => Object.values(interest.stats().clients).some(({ deferred }) => deferred > 0),
      receive: options.datagrams ? (client, message) => room._onMessage(client, message) : undefined,
      bytesPerTick: options.bytesPerTick,
      phases: () => ({ ...interest.stats().phases }),
      decoding: {
        handshake: () => interest.handshake(),
        wire: options.wire === "schema" ? "schema" : "compact",
        isStock,
        accuracy: { ...ACCURACY, sendsEverything: scenario.seesAll, ...variant.accuracy },
      },
    };
  };
  return { game: world, start };
}
