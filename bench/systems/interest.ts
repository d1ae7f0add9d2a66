import { type InterestOptions, InterestSerializer } from "colyseus-interest";
import { ANGLE_BITS, FORGET_RADIUS, RADIUS, STEP } from "../scenarios.js";
import type { Simulation } from "../simulation.js";
import { World } from "../state.js";
import type { System } from "./system.js";

export const OPTIONS: InterestOptions = {
  radius: RADIUS,
  forgetRadius: FORGET_RADIUS,
  collections: { entities: { precision: { x: STEP, y: STEP, heading: { angleBits: ANGLE_BITS } } } },
};

/** Returns a function, so that memory can be measured between the host's state and ours. */
export function interestSystem(simulation: Simulation, changes: Partial<InterestOptions> = {}): () => System {
  const world = new World(simulation);
  return () => {
    const interest = new InterestSerializer({ ...OPTIONS, ...changes });
    const isLossless = changes.collections !== undefined;
    interest.reset(world.state);
    return {
      write: () => world.write(),
      join(client) {
        interest.viewer(client).seeAll = !!simulation.scenario.seesAll;
        client.raw(interest.getFullState(client));
      },
      patch: (clients) => void interest.applyPatches(clients, world.state),
      decoding: {
        handshake: interest.handshake(),
        wire: changes.wire ?? "compact",
        accuracy: {
          position: isLossless ? 0 : STEP / 2,
          heading: isLossless ? 0 : Math.PI / 2 ** ANGLE_BITS,
          fillPatches: changes.bytesPerTick ? 150 : changes.teleport === false ? 0 : 7,
          lagPatches: changes.bytesPerTick ? 60 : changes.tiers ? 3 : 0,
          sendsEverything: simulation.scenario.seesAll,
        },
      },
    };
  };
}
