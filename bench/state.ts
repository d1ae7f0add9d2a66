import * as schemaModule from "@colyseus/schema";
import type { Simulation } from "./simulation.js";

/** Colyseus' types differ between the lines that the benchmark runs on. */
// biome-ignore lint/suspicious/noExplicitAny: this is the host boundary
export type Host = any;

export const schema: Host = schemaModule;

export interface Entity {
  x: number;
  y: number;
  heading: number;
  hp: number;
  name: string;
}

export interface Layout {
  /** Puts `@view()` on the collection, as StateView needs. */
  isFiltered?: boolean;
  isQuantized?: boolean;
  isStreamed?: boolean;
}

export function keyOf(index: number): string {
  return `e${index}`;
}

export function indexOf(key: string): number {
  return Number(key.slice(1));
}

function defineClasses({ isFiltered, isQuantized, isStreamed }: Layout, side: number): { Entity: Host; State: Host } {
  if (isQuantized || isStreamed) {
    const { t } = schema;
    // 16 bits are as close as its widths come to a step of 0.01.
    const coordinate = (): Host => (isQuantized ? t.quantized({ min: -100, max: side + 100, bits: 16 }) : t.float32());
    const heading = isQuantized ? t.angle({ bits: 8 }) : t.float32();
    const Entity = schema.schema(
      { x: coordinate(), y: coordinate(), heading, hp: t.uint8(), name: t.string() },
      "Entity",
    );
    return {
      Entity,
      State: schema.schema({ entities: isStreamed ? t.stream(Entity) : t.map(Entity).view() }, "State"),
    };
  }
  class Entity extends schemaModule.Schema {}
  class State extends schemaModule.Schema {}
  const fields = { x: "float32", y: "float32", heading: "float32", hp: "uint8", name: "string" };
  for (const [name, type] of Object.entries(fields)) schema.type(type)(Entity.prototype, name);
  schema.type({ map: Entity })(State.prototype, "entities");
  if (isFiltered) schema.view()(State.prototype, "entities");
  return { Entity, State };
}

/** A Colyseus state that follows a simulation. */
export class World {
  readonly state: Host;
  readonly entities: Entity[] = [];
  readonly Entity: new () => Entity;

  constructor(
    private readonly simulation: Simulation,
    layout: Layout = {},
  ) {
    const { Entity, State } = defineClasses(layout, simulation.scenario.side);
    this.Entity = Entity;
    this.state = new State();
    this.state.entities ??= new schema.MapSchema();
    for (let i = 0; i < simulation.count; i++) {
      const entity: Entity = Object.assign(new Entity(), { name: `unit ${i}` });
      this.entities.push(entity);
      this.writeEntity(i);
      if (layout.isStreamed) this.state.entities.add(entity);
      else this.state.entities.set(keyOf(i), entity);
    }
  }

  write(): void {
    for (let i = 0; i < this.simulation.scenario.movers; i++) this.writeEntity(i);
  }

  private writeEntity(i: number): void {
    const { x, y, heading, hp } = this.simulation;
    const entity = this.entities[i];
    entity.x = x[i];
    entity.y = y[i];
    entity.heading = heading[i];
    entity.hp = hp[i];
  }
}
