// Everything that a client sends passes through here before the game sees it.
import { ErrorCode, ServerError } from "colyseus";
import { cleanName } from "./shared/names.js";
import { type Place, SWITCHES, type Switches, ZONES, type Zone } from "./shared/protocol.js";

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

/** Whether the page has had a hero before. */
export function isReturning(input: unknown): boolean {
  return fieldsOf(input).isReturning === true;
}

export function readSwitches(input: unknown): Partial<Switches> {
  const fields = fieldsOf(input);
  return Object.fromEntries(
    SWITCHES.flatMap((name) => (typeof fields[name] === "boolean" ? [[name, fields[name]]] : [])),
  );
}

/** A wrong zone refuses the join, or each odd value would get its own room. */
export function readZone(input: unknown): Zone {
  const { zone: wanted = ZONES[0] } = fieldsOf(input);
  const zone = ZONES.find((name) => name === wanted);
  if (zone) return zone;
  throw new ServerError(ErrorCode.MATCHMAKE_INVALID_CRITERIA, `zone must be ${ZONES.join(" or ")}.`);
}
