/** Decodes the frames that sampled clients got, and checks them against a second run of the game on plain objects. */
import assert from "node:assert/strict";
import { PLAIN_KIT } from "../classes.js";
import type { Recording } from "../recording.js";
import { RADIUS, TIERS } from "../scenarios.js";
import type { Moment, Simulation } from "../simulation.js";
import { type Entity, keyOf, SCOREBOARD, World } from "../state.js";
import { mean } from "../statistics.js";
import type { Accuracy, Decoding } from "../systems/system.js";
import { Observer } from "./observer.js";
import { Range, SIGHT_MEMORY } from "./range.js";
import { checkEntity, checkRoot, lagOf } from "./values.js";

const NEAREST = 10;
/** Every patch is decoded. The first ones are all checked, and about as many again over the rest of the run. */
const CHECKS = 20;
/** After this long, one client alone goes on to the end. */
const PATIENCE_MS = 2000;
/** Rounding can move a line of sight across the corner of a wall, and no tolerance in metres covers that. */
const MAX_SIGHT_MISSES = 0.001;

export interface Findings {
  seen: number;
  /** Mean distance between shown and true positions of movers, by tier. */
  tierErrors: number[];
  longestWait: number;
  /** After a jump: the mean patches until the nearest ten are known. 1 is the jump's own patch. */
  nearestPatches: number | undefined;
}

class Verifier {
  private readonly truth: World;
  /** Newest first. */
  private readonly past: Moment[] = [];
  private readonly memory: number;
  private readonly seen: number[] = [];
  private readonly nearestPatches: number[] = [];
  private readonly errors: number[][] = TIERS.map(() => []);
  private longestWait = 0;
  private pairs = 0;
  private sightMisses = 0;

  constructor(
    private readonly simulation: Simulation,
    private readonly accuracy: Accuracy,
    private readonly settledAt: number,
  ) {
    this.truth = new World(simulation, { kit: PLAIN_KIT, holdsIds: true });
    const { hasCone, hasWalls } = simulation.scenario;
    this.memory = Math.max(accuracy.lagPatches, hasCone || hasWalls ? SIGHT_MEMORY : 0);
    this.past.push(simulation);
  }

  advance(patch: number, observers: readonly Observer[]): void {
    const { simulation, truth, past } = this;
    const { x, y, heading, hp, id } = simulation;
    if (this.memory > 0) {
      past.splice(1, 0, { x: x.slice(), y: y.slice(), heading: heading.slice(), hp: hp.slice(), id: id.slice() });
      past.length = Math.min(past.length, this.memory + 1);
    }
    const targets = observers.map(({ index }) => simulation.targetsOf(index).map((slot) => [slot, x[slot], y[slot]]));

    for (let step = 0; step < simulation.stepsPerPatch; step++) {
      truth.plan();
      truth.write();
    }
    for (const [i, observer] of observers.entries()) {
      if (targets[i].some(([slot, a, b]) => Math.hypot(x[slot] - a, y[slot] - b) > RADIUS)) observer.jumpedAt = patch;
      if (simulation.teleported.includes(observer.index) && !simulation.isMirror(observer.index))
        observer.teleportedAt = patch;
    }
  }

  /** `isAtRest` says that the game has stopped for long enough that nothing may lag. */
  check(patch: number, observer: Observer, isAtRest: boolean): void {
    const { simulation, truth } = this;
    const accuracy = isAtRest ? { ...this.accuracy, entryPatches: 0, fillPatches: 0, lagPatches: 0 } : this.accuracy;
    const { entryPatches = 0, fillPatches, lagPatches, sendsEverything, holdsIds } = accuracy;
    const range = new Range(simulation, this.past, observer.index);
    const held = observer.held();
    const isComplete = patch - observer.jumpedAt >= fillPatches && entryPatches < Infinity;
    for (let slot = 0; isComplete && slot < simulation.count; slot++) {
      if (!(sendsEverything || range.isDue(slot, entryPatches))) continue;
      const entity = held.get(simulation.id[slot]);
      if (entity && observer.isInView(entity)) continue;
      assert.ok(range.gaze, `it lacks entity ${simulation.id[slot]}`);
      if (range.wasAlwaysInSight(slot, entryPatches)) this.sightMisses++;
    }
    if (simulation.scenario.hasScoreboard && isComplete && lagPatches === 0) this.checkScoreboard(observer, range);
    const { hasScoreboard, hasWalls, clients, limit = Infinity } = simulation.scenario;
    let count = 0;
    for (const [id, entity] of held) {
      const slot = simulation.slotOf(id);
      if (!observer.isInView(entity) || truth.placeOf(entity)?.x === undefined) {
        const isKept = accuracy.remembers || (hasScoreboard && slot < clients);
        assert.ok(isKept || hasWalls, `it keeps entity ${id} out of view`);
        if (!isKept && simulation.id[slot] === id && !range.wasLatelyInSight(slot, true)) this.sightMisses++;
        continue;
      }
      count++;
      assert.ok(simulation.id[slot] === id, `it holds the deleted entity ${id}`);
      assert.ok(sendsEverything || range.isAllowed(slot), `it holds entity ${id}, which it cannot see`);
      assert.ok(!isComplete || range.isAmongNearest(slot), `it holds entity ${id} in place of a nearer one`);
      if (!range.wasLatelyInSight(slot)) this.sightMisses++;
      const lag = lagOf(this.past, slot, entity, truth, accuracy);
      assert.ok(lag >= 0, `it has wrong numbers for entity ${id}`);
      // Only the numbers have a past to look a delayed value up in.
      if (lagPatches === 0)
        checkEntity(
          entity,
          slot,
          slot === observer.index && !simulation.isMirror(slot),
          truth,
          holdsIds ? undefined : held,
        );
      else if (patch > this.settledAt && slot < simulation.scenario.movers) this.noteDelay(range, slot, entity, lag);
    }
    assert.ok(count <= limit + 1, `it holds ${count} entities, over its limit`);
    if (lagPatches === 0) checkRoot(observer.state, truth);
    this.pairs += count;
    if (patch > this.settledAt) this.seen.push(count);
  }

  private checkScoreboard({ state }: Observer, range: Range): void {
    for (let slot = 0; slot < this.simulation.scenario.clients; slot++) {
      const row = (state.scoreboard ?? state.players).get(keyOf(slot));
      if (!state.scoreboard && !this.simulation.scenario.listsHidden && range.hides(slot)) continue;
      for (const field of SCOREBOARD as (keyof Entity)[])
        assert.equal(
          row?.[field],
          this.truth.entities[slot][field],
          `its scoreboard has a wrong ${field} for player ${slot}`,
        );
    }
  }

  noteArrival(patch: number, observer: Observer): void {
    if (observer.teleportedAt === undefined) return;
    const { simulation } = this;
    const distance = (slot: number): number => simulation.distance(observer.index, slot);
    const inRange = simulation.id.filter((_, slot) => distance(slot) <= RADIUS);
    inRange.sort((a, b) => distance(simulation.slotOf(a)) - distance(simulation.slotOf(b)));
    const held = observer.held();
    if (!inRange.slice(0, NEAREST + 1).every((id) => held.has(id))) return;
    this.nearestPatches.push(patch - observer.teleportedAt + 1);
    observer.teleportedAt = undefined;
  }

  conclude(): Findings {
    const { sightMisses, pairs, nearestPatches } = this;
    assert.ok(pairs > 0, "the sampled clients hold nothing");
    assert.ok(
      sightMisses <= pairs * MAX_SIGHT_MISSES,
      `clients differ from the cone and the walls in ${sightMisses} of ${pairs} cases`,
    );
    return {
      seen: mean(this.seen),
      tierErrors: this.errors.filter((list) => list.length > 0).map(mean),
      longestWait: this.longestWait,
      nearestPatches: nearestPatches.length > 0 ? mean(nearestPatches) : undefined,
    };
  }

  private noteDelay(range: Range, slot: number, entity: Entity, lag: number): void {
    const { x, y } = this.truth.placeOf(entity);
    const tier = TIERS.findIndex(({ within = Infinity }) => range.distance(slot) <= within);
    this.errors[tier].push(Math.hypot(x - this.simulation.x[slot], y - this.simulation.y[slot]));
    this.longestWait = Math.max(this.longestWait, lag);
  }
}

/** After the patch `lastStep`, the game stood still so that delayed clients could catch up. */
export function verify(
  simulation: Simulation,
  recording: Recording,
  decoding: Decoding,
  settledAt: number,
  hasDatagrams: boolean,
  lastStep = Infinity,
): Findings {
  const verifier = new Verifier(simulation, decoding.accuracy, settledAt);
  const observers: Observer[] = [];
  const end = recording.patches - 1;
  const last = Math.min(lastStep, end);
  // An odd stride meets every phase of the tiers.
  const stride = Math.floor(last / CHECKS) | 1;
  const impatientAt = performance.now() + PATIENCE_MS;
  let sampled = Infinity;
  for (let patch = 0; patch <= end; patch++) {
    if (patch > CHECKS && performance.now() > impatientAt) sampled = 1;
    observers.length = Math.min(observers.length, sampled);
    if (patch > 0 && patch <= last) verifier.advance(patch, observers);
    let client = 0;
    try {
      for (const frame of recording.framesOf(patch)) {
        client = frame.client;
        if (client >= sampled) continue;
        if (frame.kind === "join") {
          const own: Decoding = decoding.isStock?.(client) ? { ...decoding, wire: "schema" } : decoding;
          observers[client] = new Observer(client, patch, own, hasDatagrams && own.wire === "compact");
        }
        observers[client].receive(frame);
      }
      for (client = 0; patch > 0 && client < observers.length; client++) {
        if (patch > last ? patch === end : patch <= CHECKS || (last - patch) % stride === 0)
          verifier.check(patch, observers[client], patch > last);
        if (patch <= last) verifier.noteArrival(patch, observers[client]);
      }
    } catch (cause) {
      throw new Error(`wrong result in patch ${patch}, client ${client}: ${(cause as Error).message}`, { cause });
    }
  }
  return verifier.conclude();
}
