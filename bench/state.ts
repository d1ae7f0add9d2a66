import { type Fields, type Host, type Kit, make, OWNER, SCHEMA_KIT, schema } from "./classes.js";
import type { Content, Edit } from "./content/content.js";
import { CONTENTS } from "./content/index.js";
import { seeded } from "./random.js";
import { type Scenario, separatesPlayers } from "./scenarios.js";
import type { Simulation } from "./simulation.js";

export interface Entity {
  x: number;
  y: number;
  heading: number;
  hp: number;
  name: string;
  size?: number;
  layer?: number;
}

export interface Layout {
  kit?: Kit;
  /** Puts `@view()` on the collection, as StateView needs. */
  isFiltered?: boolean;
  isQuantized?: boolean;
  isStreamed?: boolean;
  holdsIds?: boolean;
  /** The scoreboard is a global map of its own, which the game keeps up. */
  hasRoster?: boolean;
}

interface Classes {
  Entity: Host;
  State: Host;
  Row?: Host;
}

/** What every client has of every player, in a scenario with a scoreboard. */
export const SCOREBOARD = ["name", "hp"];

export function keyOf(id: number): string {
  return `e${id}`;
}

export function indexOf(key: string): number {
  return Number(key.slice(1));
}

/** A stream has keys of its own, so the name is what tells which entity a client holds. */
export function idOf(entity: Entity): number {
  return Number(entity.name.slice("unit ".length));
}

/** The flat entity in the forms that only schema 5 has. */
function buildClasses({ isQuantized, isStreamed }: Layout, side: number): Classes {
  const { t } = schema;
  // 16 bits are as close as its widths come to a step of 0.01.
  const coordinate = (): Host => (isQuantized ? t.quantized({ min: -100, max: side + 100, bits: 16 }) : t.float32());
  const heading = isQuantized ? t.angle({ bits: 8 }) : t.float32();
  const Entity = schema.schema(
    { x: coordinate(), y: coordinate(), heading, hp: t.uint8(), name: t.string() },
    "Entity",
  );
  return { Entity, State: schema.schema({ entities: isStreamed ? t.stream(Entity) : t.map(Entity).view() }, "State") };
}

function defineClasses(
  kit: Kit,
  { isFiltered, hasRoster }: Layout,
  scenario: Scenario,
  content: Content | undefined,
): Classes {
  const fields = (self: Host): Fields => ({
    ...(!content?.placeField && { x: "float32", y: "float32" }),
    heading: "float32",
    hp: "uint8",
    name: "string",
    ...(scenario.hasSizes && { size: "float32" }),
    ...(scenario.layers && { layer: "uint16" }),
    ...content?.entityFields?.(self),
  });
  const Entity = kit.define(fields, Object.fromEntries((content?.ownerFields ?? []).map((name) => [name, OWNER])));
  const Row = hasRoster && kit.define(() => ({ name: "string", hp: "uint8" }));
  const filtered = {
    ...(separatesPlayers(scenario) && { players: { map: Entity } }),
    entities: scenario.isArray ? [Entity] : { map: Entity },
  };
  const rootFields = { ...filtered, ...(Row && { scoreboard: { map: Row } }), ...content?.rootFields };
  const views = Object.fromEntries(isFiltered ? Object.keys(filtered).map((name) => [name, undefined]) : []);
  return { Entity, Row, State: kit.define(() => rootFields, views) };
}

/** A game's state that follows a simulation. */
export class World {
  readonly state: Host;
  /** By slot. */
  readonly entities: Entity[] = [];
  readonly Entity: new () => Entity;
  readonly content: Content | undefined;
  private readonly placeField: string | undefined;
  private readonly edits: Edit[] = [];
  /** By player, with a roster. */
  private readonly rows: Pick<Entity, "name" | "hp">[] = [];

  constructor(
    private readonly simulation: Simulation,
    private readonly layout: Layout = {},
  ) {
    const { scenario } = simulation;
    const { kit = SCHEMA_KIT, holdsIds = false, isQuantized, isStreamed } = layout;
    this.content = scenario.content && CONTENTS[scenario.content]({ kit, simulation, random: seeded(7), holdsIds });
    this.placeField = this.content?.placeField;
    const { Entity, Row, State } =
      isQuantized || isStreamed
        ? buildClasses(layout, scenario.side)
        : defineClasses(kit, layout, scenario, this.content);
    this.Entity = Entity;
    this.state = new State();
    this.state.entities ??= scenario.isArray ? kit.array() : kit.map();
    if (separatesPlayers(scenario)) this.state.players = kit.map();
    this.content?.fillRoot?.(this.state);
    for (let slot = 0; slot < simulation.count; slot++) this.create(slot);
    if (!Row) return;
    this.state.scoreboard = kit.map();
    for (const [key, { name, hp }] of this.state.players) this.state.scoreboard.set(key, make(Row, { name, hp }));
    this.rows = [...this.state.scoreboard.values()];
  }

  /** Takes a game step as far as it can go without touching the state. */
  plan(): void {
    this.simulation.step();
    this.content?.plan(this.state, this.entities, (edit) => this.edits.push(edit));
  }

  /** The game's own writes for that step. */
  write(): void {
    const { scenario, born, id, hp, firstBullet, count } = this.simulation;
    const { entities } = this.state;
    for (const edit of this.edits) edit();
    this.edits.length = 0;
    for (let slot = 0; slot < scenario.movers; slot++) this.update(slot);
    for (let slot = 0; slot < this.rows.length; slot++) this.rows[slot].hp = hp[slot];
    for (const slot of born) {
      if (scenario.isArray) entities.splice(entities.indexOf(this.entities[slot]), 1);
      else entities.delete(keyOf(id[slot] - count));
      this.create(slot);
    }
    for (let slot = firstBullet; slot < count; slot++) this.move(this.entities[slot], slot);
  }

  /** The object that holds an entity's `x` and `y`, on the server or on a client. */
  placeOf(entity: Host): { x: number; y: number } {
    return this.placeField === undefined ? entity : entity[this.placeField];
  }

  private create(slot: number): void {
    const { scenario, id, size, layer } = this.simulation;
    const entity = new this.Entity();
    entity.name = `unit ${id[slot]}`;
    if (scenario.hasSizes) entity.size = size[slot];
    if (scenario.layers) entity.layer = layer[slot];
    this.content?.fillEntity?.(entity, slot);
    this.entities[slot] = entity;
    this.update(slot);
    if (this.layout.isStreamed) this.state.entities.add(entity);
    else if (separatesPlayers(scenario) && slot < scenario.clients) this.state.players.set(keyOf(slot), entity);
    else if (scenario.isArray) this.state.entities.push(entity);
    else this.state.entities.set(keyOf(id[slot]), entity);
  }

  private update(slot: number): void {
    const entity = this.entities[slot];
    this.move(entity, slot);
    entity.heading = this.simulation.heading[slot];
    entity.hp = this.simulation.hp[slot];
  }

  private move(entity: Entity, slot: number): void {
    const place = this.placeOf(entity);
    place.x = this.simulation.x[slot];
    place.y = this.simulation.y[slot];
  }
}
