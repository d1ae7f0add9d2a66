// Everything that a client sends passes through here before the game sees it.
import { ErrorCode, ServerError } from "colyseus";
import { cleanName } from "./shared/names.js";
import { DEFAULT_VARIANT, type Place, SWITCHES, type Switches, type Variant, ZONES } from "./shared/protocol.js";

function fieldsOf(input: unknown): Record<string, unknown> {
  return typeof input === "object" && input !== null ? (input as Record<string, unknown>) : {};
}

function isFiniteNumber(value: unknown): value is number {
  return Number.isFinite(value);
}

export function readPlace(input: unknown): Place | undefined {
  const { x, y } = fieldsOf(input);
  return isFiniteNumber(x) && isFiniteNumber(y) ? { x, y } : undefined;
}

/** Only the angle is kept, so a long vector is no faster. Anything that is not a direction means "stand still". */
export function readDirection(input: unknown): number | undefined {
  const vector = readPlace(input);
  return vector && (vector.x || vector.y) ? Math.atan2(vector.y, vector.x) : undefined;
}

export function readName(input: unknown): string | undefined {
  const { name } = fieldsOf(input);
  return (typeof name === "string" && cleanName(name)) || undefined;
}

export function readTicket(input: unknown): string | undefined {
  const { ticket } = fieldsOf(input);
  return typeof ticket === "string" && /^[\da-f-]{32,36}$/.test(ticket) ? ticket : undefined;
}

export function readSwitches(input: unknown): Switches | undefined {
  const fields = fieldsOf(input);
  if (!SWITCHES.every((name) => typeof fields[name] === "boolean")) return undefined;
  return Object.fromEntries(SWITCHES.map((name) => [name, fields[name]])) as Switches;
}

/** Missing options take their defaults. Wrong ones refuse the join, or each odd value would get its own room. */
export function readVariant(input: unknown): Variant {
  const fields = { ...DEFAULT_VARIANT, ...fieldsOf(input) };
  const zone = ZONES.find((name) => name === fields.zone);
  const switches = readSwitches(fields);
  if (zone && switches) return { zone, ...switches };
  throw new ServerError(
    ErrorCode.MATCHMAKE_INVALID_CRITERIA,
    `zone must be ${ZONES.join(" or ")}, and ${SWITCHES.join(", ")} must each be true or false.`,
  );
}
