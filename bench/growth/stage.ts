/** The room that the growth probe scales. Its entities stand in rows, so a view holds as many at any size. */
import type { CollectionOptions, InterestOptions, Viewer } from "colyseus-interest";
import { type Host, SCHEMA_KIT as kit, make, OWNER, schema } from "../classes.js";
import { Server } from "../server.js";
import { keyOf } from "../state.js";

const COLUMNS = 10;
const SPACING = 12;

export const Item = kit.define(() => ({ x: "float32", y: "float32", count: "uint32" }));
export const Unit = kit.define(
  (self) => ({
    ...{ x: "float32", y: "float32", score: "uint32", floor: "uint16", name: "string" },
    ...{ target: self, guild: Item, bag: { map: Item }, gold: "uint32", secrets: [Item] },
  }),
  { gold: OWNER, secrets: undefined },
);

const KINDS = {
  map: { type: { map: Unit }, create: kit.map },
  array: { type: [Unit], create: kit.array },
  set: { type: { set: Unit }, create: (): Host => new schema.SetSchema() },
};

export interface Setting {
  units: number;
  clients?: number;
  kind?: keyof typeof KINDS;
  collection?: CollectionOptions<Host>;
  options?: Partial<InterestOptions>;
  /** Changes each unit before the room starts. */
  equip?(unit: Host, index: number): void;
}

export class Stage extends Server {
  readonly units: Host[] = [];
  private readonly keys = new Map<Host, string>();

  constructor(private readonly setting: Setting) {
    const { type, create } = KINDS[setting.kind ?? "map"];
    const State = kit.define(() => ({ units: type, loot: { map: Item }, scores: { map: "uint32" }, chat: ["string"] }));
    super(make(State, { units: create(), loot: kit.map(), scores: kit.map(), chat: kit.array() }), {
      collections: { units: setting.collection ?? {}, loot: {} },
      ...setting.options,
    });
    for (let i = 0; i < setting.units; i++) this.spawn(i);
    for (let i = 0; i < (setting.clients ?? 4); i++) this.admit(this.units[i]);
    for (let i = 0; i < 12; i++) this.patch();
  }

  get viewer(): Viewer {
    return this.interest.viewer(this.clients[0]);
  }

  /** The first client's `StateView`. */
  get view(): Host {
    return this.clients[0].view;
  }

  /** Returns the milliseconds. */
  admit(unit: Host): number {
    return this.join((viewer) => {
      viewer.client.view = new schema.StateView();
      viewer.follow(unit);
    });
  }

  /** Adds a unit at the place of the one with that index. */
  spawn(index: number): Host {
    const place = { x: (index % COLUMNS) * SPACING, y: Math.floor(index / COLUMNS) * SPACING };
    const unit = make(Unit, { ...place, score: 0, floor: 0, name: "unit" });
    this.setting.equip?.(unit, index);
    const { units } = this.state;
    this.keys.set(unit, keyOf(this.units.length));
    this.units.push(unit);
    if (units.push) units.push(unit);
    else if (units.add) units.add(unit);
    else units.set(this.keys.get(unit), unit);
    return unit;
  }

  /** Deletes the newest unit. */
  despawn(): Host {
    const unit = this.units.pop();
    const { units } = this.state;
    if (units.pop) units.pop();
    else units.delete(units.add ? unit : this.keys.get(unit));
    this.keys.delete(unit);
    return unit;
  }
}
