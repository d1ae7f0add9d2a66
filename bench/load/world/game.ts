import { type Client, Room } from "@colyseus/core";
import { InterestSerializer } from "colyseus-interest";
import { type Bounds, Zone } from "colyseus-interest/world";
import { type Host, make, SCHEMA_KIT } from "../../classes.js";
import { seeded } from "../../random.js";
import type { Entity } from "../../state.js";
import { OPTIONS } from "../../systems/interest.js";
import { INPUT, SCENARIO } from "../plan.js";

const SPEED = 0.25;
/** A crosser goes round in two seconds. */
const ORBIT = { radius: 12, turnPerPatch: Math.PI / 20 };
const { side } = SCENARIO;
const Unit = SCHEMA_KIT.define(() => ({ x: "float32", y: "float32", heading: "float32", hp: "uint8", name: "string" }));
const State = SCHEMA_KIT.define(() => ({ entities: { map: Unit } }));

/** The open world, whose movers wander in `area`. It has no timer, so that the caller can time whole ticks. */
export class OpenRoom extends Room {
  override autoDispose = false;
  override patchRate = null;
  override state: Host = make(State, { entities: SCHEMA_KIT.map() });
  readonly interest = new InterestSerializer(OPTIONS).attach(this);
  /** By entity: whether it circles the corner. */
  protected readonly movers = new Map<Entity, boolean>();
  /** The first movers, which clients follow. */
  protected readonly followed: Entity[] = [];
  protected extent = side;
  protected random = seeded(1);

  get bounds(): Bounds {
    return { left: 0, top: 0, right: side, bottom: side };
  }

  override onCreate(): void {
    const { left, top } = this.bounds;
    this.random = seeded(1 + left + 2 * top);
    const { random } = this;
    for (let i = 0; i < SCENARIO.entities; i++) {
      const place = {
        x: left + side * random.next(),
        y: top + side * random.next(),
        heading: 2 * Math.PI * random.next(),
      };
      const entity = make(Unit, { ...place, hp: 100, name: `unit ${i}` });
      this.state.entities.set(`${+(left > 0)}${+(top > 0)}e${i}`, entity);
      if (i >= SCENARIO.movers) continue;
      this.movers.set(entity, false);
      this.followed.push(entity);
    }
    this.onMessage(INPUT, (client, direction) => {
      client.userData = direction;
    });
  }

  override onJoin(client: Client, { index }: { index?: number }): void {
    if (index !== undefined) this.interest.viewer(client).follow(this.followed[index % this.followed.length]);
    else {
      const entity = make(Unit, {
        x: side,
        y: side,
        heading: 2 * Math.PI * this.random.next(),
        hp: 100,
        name: "crosser",
      });
      this.state.entities.set(client.sessionId, entity);
      this.movers.set(entity, true);
    }
  }

  step(): void {
    const { random, extent } = this;
    for (const [entity, circles] of this.movers) {
      const heading = (entity.heading + (circles ? ORBIT.turnPerPatch : (random.next() - 0.5) * 0.2)) % (2 * Math.PI);
      const x = circles ? side + ORBIT.radius * Math.cos(heading) : entity.x + SPEED * Math.cos(heading);
      const y = circles ? side + ORBIT.radius * Math.sin(heading) : entity.y + SPEED * Math.sin(heading);
      if (x < 0 || y < 0 || x > extent || y > extent) entity.heading = heading + Math.PI;
      else {
        entity.x = x;
        entity.y = y;
        entity.heading = heading;
      }
    }
  }
}

export class ZoneRoom extends OpenRoom {
  protected override extent = 2 * side;
  readonly zone: Zone = new Zone(this, this.interest, {
    pack: (entity) => {
      const circles = !!this.movers.get(entity);
      this.movers.delete(entity);
      return circles;
    },
    onArrive: (entity, circles) => void this.movers.set(entity, circles),
  });

  override get bounds(): Bounds {
    return this.zone.bounds;
  }

  get ghosts(): number {
    return this.state.entities.size - this.zone.own("entities").size;
  }
}
