/** Notices degrees in fields with `angleBits` and no `turn`. It looks at a few entities in each patch, and so costs the rest nothing. */
import type { Precision } from "../../../protocol/scalar.js";
import type { Reporter } from "../../model/report.js";
import { Homes } from "./homes.js";
import { type HostObject, pathReader } from "./instances.js";

const ENTITIES_PER_PATCH = 16;
/** The mistake mostly shows at once. After these patches, only one in several is looked at. */
const EAGER_PATCHES = 100;
const LATER_INTERVAL = 16;
/** Sums and differences of angles in radians stay below this. */
const TWO_TURNS = 4 * Math.PI;
const MAX_DEGREES = 360;

interface AngleField {
  collection: string;
  path: string;
  read(entity: HostObject): unknown;
  last: WeakMap<object, { value: number; patch: number }>;
  /** The rest of the current round, and the patch that began it. */
  entities: Iterator<object>;
  roundBegan: number;
}

export class AngleWatch {
  private fields: AngleField[];
  private patch = 0;

  constructor(
    private readonly state: HostObject,
    collections: readonly { path: string; precision: Record<string, Precision | undefined> }[],
    private readonly reporter: Reporter,
  ) {
    this.fields = collections.flatMap(({ path: collection, precision }) =>
      Object.keys(precision)
        .filter((path) => typeof precision[path] === "object" && precision[path].turn === undefined)
        .map((path) => ({
          collection,
          path,
          read: pathReader(path),
          last: new WeakMap(),
          entities: this.round(collection),
          roundBegan: 0,
        })),
    );
  }

  check(): void {
    if (++this.patch > EAGER_PATCHES && this.patch % LATER_INTERVAL !== 0) return;
    for (const field of this.fields) {
      const degrees = this.findDegrees(field);
      if (degrees === undefined) continue;
      this.fields = this.fields.filter((other) => other !== field);
      this.reporter.once(
        `"${field.path}" of an entity in "${field.collection}" is ${degrees}, which looks like degrees, and angleBits ` +
          "wraps it at 2 * Math.PI. Store radians, or add turn: 360 beside angleBits.",
      );
    }
  }

  private findDegrees(field: AngleField): number | undefined {
    for (let i = 0; i < ENTITIES_PER_PATCH; i++) {
      const { done, value: entity } = field.entities.next();
      if (done) {
        field.entities = this.round(field.collection);
        field.roundBegan = this.patch;
        break;
      }
      const value = numberIn(entity, field);
      const last = field.last.get(entity);
      field.last.set(entity, { value, patch: this.patch });
      // Late in a long round, one that is new here may have been turning for minutes.
      if (!last && this.patch - field.roundBegan > EAGER_PATCHES) continue;
      const step = value - (last?.value || 0);
      // Radians get large too: by whole turns, or by less than half a turn in a patch.
      const isGradual = !!last && Math.abs(step) <= Math.PI * (this.patch - last.patch);
      const isWholeTurns = Math.abs(Math.sin(step / 2)) < 1e-4;
      if (!isGradual && !isWholeTurns && Math.abs(value) > TWO_TURNS && Math.abs(value) <= MAX_DEGREES) return value;
    }
    return undefined;
  }

  private *round(path: string): Generator<object> {
    for (const { ref } of new Homes(this.state, [path]).collections as Set<HostObject>) {
      for (const entity of ref.$items?.values() ?? ref.items) if (entity) yield entity;
    }
  }
}

/** The capture reports what cannot be read. */
function numberIn(entity: object, { read }: AngleField): number {
  try {
    const value = read(entity);
    return typeof value === "number" ? value : Number.NaN;
  } catch {
    return Number.NaN;
  }
}
