import type { Location } from "../../model/location.js";
import { DOUBLE, IntList } from "../../tables/arrays.js";

/** What the retainer keeps for one client, besides its shelf. */
export class RetentionState {
  /** How much of the roster's log it has been through, or -1 if it must look at all entries. */
  rosterAt = -1;
  /** By slot: where it shows an entity in view, unless that is where the last patch left it. */
  readonly shownPlaces = new Map<number, Location>();
  /** The slots that were in view in its last frame whatever their distance. */
  readonly held = new IntList();
  /** In `Walled` columns: what lingers behind walls. */
  walledOff: Float64Array = new Float64Array(0);
  walledOffEnd = 0;
  /** In `Near` columns: the remembered places that can come into view before its travel reaches `horizon`. */
  near: Float64Array = new Float64Array(0);
  nearEnd = 0;
  horizon = DOUBLE;
  /** That holds while these are unchanged. */
  epoch = -1;
  foci: unknown = undefined;
  containers: unknown = undefined;
}
