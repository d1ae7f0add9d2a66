import type { HostObject, Instance } from "../server/colyseus/schema/instances.js";
import { failure, show } from "../server/model/report.js";
import type { Context } from "./context.js";
import { type Encoded, encode } from "./links/link.js";
import { freeze, thaw } from "./links/payloads.js";

/** A zone remembers where it has sent at least this many of its last entities. */
const FORWARDS = 1 << 16;

type Handler = (entity: Instance, payload: HostObject) => void;

/**
 * Takes `zone.send` to an entity's owner. A call goes to a zone that has owned the entity, and from there follows its
 * handoffs, each in the same stream, so it can neither overtake it nor go round in circles.
 */
export class Calls {
  private readonly handlers = new Map<string, Handler>();
  private forwards = new Map<string, number>();
  private olderForwards = new Map<string, number>();

  constructor(private readonly context: Context) {}

  on(type: string, handler: Handler): void {
    if (typeof type !== "string" || typeof handler !== "function")
      throw failure(`zone.on() got ${show(type)} and ${show(handler)}. Pass a name and (entity, payload) => {}.`);
    if (this.handlers.has(type))
      throw failure(`zone.on() has a handler for "${type}" already. Register one for each type.`);
    this.handlers.set(type, handler);
  }

  send(entity: object, type: string, payload: unknown): boolean {
    const { residents } = this.context;
    const handler = this.handlers.get(type);
    residents.bind();
    const named = residents.of(entity);
    if (!handler) throw failure(`zone.send() got the type ${show(type)}, which has no handler. Call zone.on() first.`);
    if (!named) throw failure(`zone.send() got ${show(entity)}. Pass an entity of a filtered collection.`);
    const { uid, isOwn, isPresent, owner } = named;
    if (isOwn && isPresent) handler(entity, payload);
    if (isOwn) return isPresent;
    let call: Encoded;
    try {
      call = encode({ is: "call", uid, type, payload: freeze(payload, residents) });
    } catch (cause) {
      throw failure(`zone.send("${type}") got a payload that cannot go to another zone: ${(cause as Error).message}`);
    }
    return this.pass(owner, call, 1);
  }

  take(uid: string, type: string, payload: unknown): void {
    const { residents } = this.context;
    const resident = residents.find(uid);
    const next = this.forwards.get(uid) ?? this.olderForwards.get(uid);
    if (resident?.isOwn) {
      const handler = this.handlers.get(type);
      this.context.attempt(`the handler of "${type}"`, () => {
        if (!handler) throw failure(`this zone has not called zone.on("${type}").`);
        return handler(resident.instance, thaw(payload, residents));
      });
    } else if (next !== undefined) this.pass(next, encode({ is: "call", uid, type, payload }), 2);
  }

  noteLeft(uid: string, to: number): void {
    if (this.forwards.size >= FORWARDS) [this.olderForwards, this.forwards] = [this.forwards, new Map()];
    this.forwards.set(uid, to);
  }

  noteArrived(uid: string): void {
    this.forwards.delete(uid);
    this.olderForwards.delete(uid);
  }

  /** A call that is under way has no caller to refuse, so it gets a larger `share` of the queue. */
  private pass(zone: number, call: Encoded, share: number): boolean {
    const link = this.context.links.to(zone);
    const isFull = link.isFull(share);
    if (!isFull) link.send(call);
    else
      this.context.reporter.once(
        `calls to zone ${zone} are refused while its queue is full. Is it running, and is Redis?`,
      );
    return !isFull;
  }
}
