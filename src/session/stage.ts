import { CompactEncoder } from "../encode/compact.js";
import type { Encoder } from "../encode/encoder.js";
import { RefIds, StockEncoder } from "../encode/stock.js";
import type { HostObject } from "../host/instances.js";
import type { Reporter } from "../host/report.js";
import { Grid } from "../interest/grid.js";
import { Marks } from "../interest/marks.js";
import { Scanner } from "../interest/scanner.js";
import { Schedule } from "../interest/schedule.js";
import { Sight } from "../interest/sight.js";
import { checkPaths } from "../options/paths.js";
import type { Settings } from "../options/settings.js";
import { BASELINE_PATCHES } from "../wire/protocol.js";
import type { ClassInfo, Table } from "../wire/table.js";
import { World } from "../world/world.js";

/** The predictor looks four updates back. */
const UPDATES_KEPT = 5;

/** Everything that belongs to one state and is shared by its clients. A replaced state gets a new stage. */
export class Stage {
  readonly world: World;
  readonly grid: Grid;
  readonly marks = new Marks();
  readonly sight: Sight;
  readonly scanner: Scanner;
  readonly schedule: Schedule;
  readonly encoder: Encoder;
  readonly stateNumber: number;
  /** Whether tiers or a budget may delay an update. */
  readonly isScheduled: boolean;
  /** The room has no patch timer. */
  isPatchedByHand = false;

  constructor(
    state: HostObject,
    readonly settings: Settings,
    reporter: Reporter,
    previous: Stage | undefined,
  ) {
    const { collections, tiers, teleport, packetBytes } = settings;
    const slowest = Math.max(1, ...tiers.map((tier) => tier.every));
    const jump = teleport?.distance ?? settings.radius;
    const describe = (classes: ClassInfo[]): { table: Table; isGuarded: boolean } => ({
      isGuarded: checkPaths(classes, settings).isGuarded,
      table: {
        classes,
        collections: collections.map(({ position, precision }) => ({ position, precision })),
        jump: jump < Infinity ? jump : null,
        patchMs: 0,
        slowest,
        datagrams: packetBytes !== undefined,
      },
    });
    const hasBudget = settings.bytesPerTick < Infinity;
    const versions = hasBudget || packetBytes ? BASELINE_PATCHES : Math.min(BASELINE_PATCHES, UPDATES_KEPT * slowest);
    const historyDepth = 2 ** Math.ceil(Math.log2(versions));

    this.stateNumber = previous ? previous.stateNumber + 1 : 0;
    this.isScheduled = hasBudget || tiers.length > 0;
    this.world = new World(state, { collections, historyDepth, describe }, reporter);
    if (previous) this.world.succeed(previous.world);
    this.grid = new Grid(
      this.world.entities,
      settings.radius,
      collections.some(({ layer }) => layer),
    );
    this.sight = new Sight(this.world, settings);
    this.scanner = new Scanner(this.world, settings, this.sight);
    this.schedule = new Schedule(this.world, settings, this.sight);
    this.encoder =
      settings.wire === "schema"
        ? new StockEncoder(this.world, new RefIds(this.world, (previous?.encoder as StockEncoder | undefined)?.refIds))
        : new CompactEncoder(this.world);
    this.encoder.meter = previous?.encoder.meter;
  }
}
