import { failure, show } from "../model/report.js";
import { type PinOptions, type Point, Watchlist } from "./watchlist.js";

/** Eyes and pins that several viewers share. What they see is worked out once per patch. */
export interface Group {
  readonly name: string;
  /** Looks from these entities or points, in place of the former ones. */
  follow(...targets: (object | Point)[]): this;
  /** Keeps an entity known to all members, at any distance. `every` is its own update rate. */
  pin(entity: object, options?: PinOptions): this;
  unpin(entity: object): this;
  /** Takes its members out and frees it. Its name then gives a new group. */
  delete(): void;
}

export class GroupState extends Watchlist implements Group {
  isDeleted = false;

  constructor(
    readonly name: string,
    private readonly registered: Map<string, GroupState>,
  ) {
    super("group");
    this.targets = [];
  }

  override follow(...targets: object[]): this {
    this.checkExists("group.follow");
    return super.follow(...targets);
  }

  override pin(entity: object, options?: PinOptions): this {
    this.checkExists("group.pin");
    return super.pin(entity, options);
  }

  delete(): void {
    if (!this.isDeleted) this.registered.delete(this.name);
    this.isDeleted = true;
    super.follow();
    this.pins.clear();
  }

  checkExists(method: string): void {
    if (!this.isDeleted) return;
    throw failure(`${method}() cannot use the deleted group "${this.name}". Get a new one from interest.group(name).`);
  }
}

/** A room's groups by name. They outlive a replaced state. */
export class GroupRegistry {
  private readonly groups = new Map<string, GroupState>();

  named(name: string): GroupState {
    if (typeof name !== "string") throw failure(`group() got ${show(name)}. Pass a name, such as "red".`);
    const group = this.groups.get(name) ?? new GroupState(name, this.groups);
    this.groups.set(name, group);
    return group;
  }
}

export function checkGroup(method: string, group: Group): GroupState {
  if (group instanceof GroupState) return group;
  throw failure(`viewer.${method}() got ${show(group)}. Pass what interest.group(name) returns.`);
}
