import type { BitWriter } from "../../protocol/bits.js";
import type { Ending } from "../model/ending.js";
import type { Branch, Entity } from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { Replicator } from "../replica/replicator.js";
import type { Pace } from "../schedule/pace.js";
import type { Plan, Planned } from "../schedule/plan.js";
import type { Priorities } from "../schedule/priorities.js";
import type { Distances } from "../sight/distances.js";
import type { Requirements } from "../sight/requirements.js";
import type { Rules } from "../sight/rules/rules.js";
import type { Sighted } from "../sight/sighting.js";
import type { InterestSettings } from "../viewers/settings.js";
import type { DatagramChannel } from "./datagram/datagram-channel.js";
import type { Datagrams } from "./datagram/datagrams.js";
import type { Deltas } from "./deltas.js";
import type { FarPieces } from "./far-pieces.js";
import type { Format, Frame, Recipient } from "./format.js";
import type { Pieces } from "./pieces.js";
import type { Records } from "./records.js";

/** A format, and all that is encoded in it. */
export interface Encodings extends Format {
  readonly pieces: Pieces;
  readonly deltas: Deltas;
  readonly records: Records;
  readonly far: FarPieces;
}

/** What the phases of a client's frame share. */
export interface FrameParts {
  readonly world: World;
  readonly settings: InterestSettings;
  readonly distances: Distances;
  readonly rules: Rules;
  readonly sighting: Sighted;
  readonly requirements: Requirements;
  readonly plan: Plan;
  readonly priorities: Priorities;
  readonly replicator: Replicator;
  readonly datagrams: Datagrams | undefined;
}

/** What a frame is written from. */
export interface BuilderParts
  extends Pick<FrameParts, "world" | "settings" | "sighting" | "replicator" | "requirements"> {
  readonly plan: Planned;
  readonly out: BitWriter;
}

/** What those phases keep for one connection. */
export interface FrameState extends Recipient {
  frames: number;
  readonly wire: Encodings;
  readonly channel: DatagramChannel | undefined;
  /** In bytes. */
  readonly budget: number;
  readonly pace: Pace;

  sentRadius: number;
  /** The patch in which its known list was last regrouped. */
  regroupedIn: number;
  /** For the frame at hand: the deleted entities that it hears of, and whether it had everything before this patch. */
  readonly endings: readonly Ending[] | undefined;
  readonly wasCurrent: boolean;
  /** The slots of the entities that have snapped, or their complements where that is in doubt. */
  readonly snaps: readonly number[] | undefined;
}

/** The frame that is being written, as the parts of its builder see it. */
export interface OpenFrame extends Frame {
  readonly recipient: FrameState;
  readonly wire: Encodings;
  /** False for an entity whose entry has yet to be written. */
  hasEntered(branch: Branch): boolean;
  /** Whether a branch that arrives has been written yet. */
  isIntroduced(branch: Branch): boolean;
  entityAt(row: number): Entity;
  /** `replaces` says that it takes the key of the entity that has just left. */
  writeEntry(row: number, replaces: boolean): void;
}
