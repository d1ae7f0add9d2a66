import { BitWriter } from "../../protocol/bits.js";
import type { Table, TierInfo } from "../../protocol/table.js";
import { Capture } from "../colyseus/capture/capture.js";
import { ReferenceRules } from "../colyseus/capture/reference-rules.js";
import { PatchClock } from "../colyseus/room/clock.js";
import type { Instance } from "../colyseus/schema/instances.js";
import { COUNTS_SET_ITEMS } from "../colyseus/schema/logs.js";
import type { CollectionSettings } from "../model/layout/routes.js";
import type { Reporter } from "../model/report.js";
import type { World } from "../model/world.js";
import { checkPaths } from "../options/paths.js";
import type { Settings } from "../options/settings.js";
import { OutOfView } from "../planner/out-of-view.js";
import { Planner } from "../planner/planner.js";
import { Audience } from "../query/audience.js";
import { Neighbours } from "../query/neighbours.js";
import { Replicator } from "../replica/replicator.js";
import { Plan } from "../schedule/plan.js";
import { Priorities } from "../schedule/priorities.js";
import { Distances } from "../sight/distances.js";
import { GroupSights } from "../sight/group-sight.js";
import { Limits } from "../sight/limits.js";
import { Requirements } from "../sight/requirements.js";
import { Rules } from "../sight/rules/rules.js";
import { Scanner } from "../sight/scanner.js";
import { Sight } from "../sight/sight.js";
import { Sighting } from "../sight/sighting.js";
import { SpatialIndex } from "../spatial/spatial-index.js";
import { Datagrams } from "../wire/datagram/datagrams.js";
import { createWire, type Wire, type WireName } from "../wire/frame/wire.js";
import type { Meter } from "../wire/meter.js";
import type { FrameParts } from "../wire/parts.js";
import { StockIds } from "../wire/stock/stock-ids.js";
import { historyDepthFor } from "./history.js";
import { Totals } from "./totals.js";

/** Everything that belongs to one state and is shared by its clients. A replaced state gets a new pipeline. */
export class Pipeline implements FrameParts {
  readonly capture: Capture;
  /** What the capture has written, as the phases see it. */
  readonly world: World;
  readonly index: SpatialIndex;
  readonly neighbours: Neighbours;
  readonly audience: Audience;
  readonly rules: Rules;
  readonly sighting: Sighting;
  readonly surveyor: GroupSights;
  readonly requirements: Requirements;
  readonly distances: Distances;
  readonly scanner: Scanner;
  readonly sight: Sight;
  readonly plan: Plan;
  readonly priorities: Priorities;
  readonly replicator: Replicator;
  /** Those that clients are on. The phases go by the connection's own. */
  wires: readonly Wire[] = [];
  /** From the first client on the stock wire. */
  stockIds: StockIds | undefined = undefined;
  /** The frames that have yet to be sent, each from the start of a word. */
  readonly out = new BitWriter();
  /** Set while bytes are counted by field. */
  meter: Meter | undefined;
  readonly totals: Totals;
  /** They belong to the compact wire. */
  datagrams: Datagrams | undefined = undefined;
  readonly planner: Planner;
  readonly typeTable: Table;
  readonly stateNumber: number;
  readonly clock: PatchClock;
  /** The room has no patch timer. */
  isPatchedByHand: boolean;

  constructor(
    state: Instance,
    readonly settings: Settings,
    reporter: Reporter,
    previous: Pipeline | undefined,
  ) {
    const { collections } = settings;
    const historyDepth = historyDepthFor(settings);
    const referenceRules = previous?.capture.referenceRules ?? new ReferenceRules();
    this.capture = new Capture(
      state,
      {
        collections,
        historyDepth,
        hasStockClients: settings.wire === "schema" || !!previous?.stockIds,
        referenceRules,
        isKnown: (slot) => this.wires.some(({ watchers }) => watchers.isKnown(slot)),
        checkPaths: (classes) => checkPaths(classes, settings),
      },
      reporter,
    );
    if (previous) this.capture.succeed(previous.capture);
    this.world = this.capture;
    const { world } = this;

    this.clock = previous?.clock ?? new PatchClock();
    this.stateNumber = previous ? previous.stateNumber + 1 : 0;
    this.typeTable = { ...describe(world, settings), patchMs: previous?.typeTable.patchMs ?? 0 };
    this.isPatchedByHand = !!previous?.isPatchedByHand;
    this.index = new SpatialIndex(world.table, world.placement, settings.radius, collections);
    this.neighbours = new Neighbours(this.capture, this.index);
    this.audience = new Audience(world);
    this.rules = new Rules(world, settings);
    this.sighting = new Sighting(world.table);
    this.surveyor = new GroupSights(world, settings);
    this.requirements = new Requirements(world, this.rules, this.sighting);
    this.priorities = new Priorities(world);
    const hasLimits = collections.some(({ limit }) => limit < Infinity);
    const limits = hasLimits
      ? new Limits(world, this.rules, this.sighting, this.requirements, this.priorities)
      : undefined;
    this.scanner = new Scanner(world, settings, this.index, this.rules, this.sighting, limits);
    this.distances = new Distances(world, settings, this.index, this.rules, this.sighting);
    this.sight = new Sight(world, settings, this.rules, this.sighting, this.scanner, this.requirements);
    this.plan = new Plan(world);
    this.replicator = new Replicator(world, this.plan);
    this.meter = previous?.meter;
    this.totals = previous?.totals ?? new Totals();
    this.planner = new Planner(this);
    this.adapt();
  }

  /** Call when the settings have changed. The table is for the clients that join from now on. */
  adapt(): void {
    this.sight.adapt();
    const { retainer } = this.sight;
    this.planner.outOfView ??= retainer && new OutOfView(this, retainer);
    Object.assign(this.typeTable, describe(this.world, this.settings));
  }

  /** Reads the state, so that the first join does not have to. Call it once the previous pipeline has been retired. */
  start(previous: Pipeline | undefined): void {
    this.capture.skipAhead();
    this.updateIndex();
    this.forgetEncoded();
    this.stockIds = previous?.stockIds && new StockIds(this.world).succeed(previous.stockIds);
  }

  /** Call after each capture. */
  updateIndex(): void {
    const { retainer } = this.sight;
    retainer?.lastPlaces?.noteMoves();
    retainer?.roster.refresh();
    this.datagrams?.milestones?.noteMoves();
    this.index.update();
  }

  /** The wire for a client that joins. A capture must follow before its first frame. */
  wireFor(name: WireName): Wire {
    const isStock = name === "schema";
    const inUse = this.wires.find(({ ids }) => !!ids === isStock);
    if (inUse) return inUse;
    const { packetBytes } = this.settings;
    if (isStock) {
      this.stockIds ??= new StockIds(this.world);
      this.capture.expectStockClients();
    }
    const wire = createWire(this, isStock ? this.stockIds : undefined, this.typeTable);
    if (packetBytes && !isStock) this.datagrams = new Datagrams({ ...this, wire }, packetBytes);
    this.wires = [...this.wires, wire];
    return wire;
  }

  /** For what is no client's frame. It shares nothing with the wires in use, so it leaves no trace in them. */
  spareWire(name: WireName): Wire {
    return createWire(this, name === "schema" ? new StockIds(this.world) : undefined, this.typeTable);
  }

  /** Call after each capture: what was encoded from the last one is out of date, and a wire without clients goes. */
  forgetEncoded(): void {
    this.sighting.reserve();
    this.out.tally = this.meter;
    if (this.wires.some(isIdle)) {
      this.wires = this.wires.filter((wire) => !isIdle(wire));
      if (this.wires.every(({ ids }) => ids)) this.datagrams = undefined;
    }
    for (const wire of this.wires) wire.refresh(!!this.meter);
  }
}

function isIdle({ clients }: Wire): boolean {
  return clients === 0;
}

function describe(world: World, { teleport, radius, tiers, packetBytes }: Settings): Table {
  const slowest = Math.max(1, ...world.collections.flatMap((own) => own.tiers ?? tiers).map(({ every }) => every));
  const tiersOf = (own: CollectionSettings): TierInfo[] | undefined => {
    // A child's own coordinates tell nothing of its tier.
    if (own.parent && slowest > 1) return [{ every: 1 }, { every: slowest }];
    const list = (own.tiers ?? tiers).map(({ within, every }) => (within < Infinity ? { within, every } : { every }));
    return list.length > 0 ? list : undefined;
  };
  const jump = teleport?.distance ?? radius;
  return {
    classes: world.classes.list,
    layouts: world.layouts.list.map(({ info, settings: own }) => ({
      ...info,
      tiers: tiersOf(own),
      everywhere: own.everywhere?.every,
    })),
    countsSetItems: COUNTS_SET_ITEMS,
    jump: jump < Infinity ? jump : null,
    patchMs: 0,
    datagrams: packetBytes !== undefined,
  };
}
