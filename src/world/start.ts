import { failure } from "../server/model/report.js";
import { type WorldOptions, zonesOf } from "./grid.js";
import { createRoomHere, nextEpoch, noteZoneRoom, outlastOutages, whenReady } from "./host/matchmaker.js";
import type { Assignment, Runtime } from "./runtime.js";

/** Set only while `startWorld` is constructing a room, which Colyseus does before it first yields. */
let wanted: { assignment: Assignment; runtime?: Runtime } | undefined;

export function claimZone(create: (assignment: Assignment) => Runtime): Runtime {
  if (!wanted)
    throw failure(
      "only startWorld() creates the zones of a world. Clients enter it with join(), not create(), and the Zone is a field of its room.",
    );
  if (wanted.runtime) throw failure("this room has a Zone already. Create one for each room.");
  wanted.runtime = create(wanted.assignment);
  return wanted.runtime;
}

/** Starts this process's zones, as rooms of the class that is defined under `name`. */
export async function startWorld(name: string, options: WorldOptions): Promise<void> {
  const zones = zonesOf(options);
  await whenReady();
  outlastOutages();
  for (const zone of zones) {
    const order: typeof wanted = { assignment: { name, options, zone, epoch: await nextEpoch(name, zone) } };
    wanted = order;
    const creation = createRoomHere(name);
    wanted = undefined;
    const { roomId, close } = await creation;
    try {
      if (!order.runtime)
        throw failure(`the room "${name}" has no Zone. Add the field zone = new Zone(this, this.interest).`);
      await order.runtime.start();
      await noteZoneRoom(name, zone, roomId);
    } catch (error) {
      await close();
      throw error;
    }
  }
}
