import { newCollection } from "../support/schemas.js";

const FAR_AWAY = [5000, 5000, 0];

export function joinFarAway(room, sessionId) {
  const onJoin = ({ client }) => room.interest.viewer(client).follow({ x: FAR_AWAY[0], y: FAR_AWAY[1], layer: 0 });
  return room.join(sessionId, { onJoin });
}

/** What happens where no player can see it. It must leave their bytes as they were. */
export class Noise {
  #hidden = [];
  #visitors = [];
  #visits = 0;

  constructor(
    private game,
    private room,
    private random,
    private hasVisitors,
  ) {}

  forgetEntities() {
    this.#hidden = [];
  }

  /** A join makes the server read the state in the middle of a patch. */
  visit() {
    if (!this.hasVisitors || !this.random.chance(0.3)) return;
    if (this.#visitors.length > 1) this.#visitors.shift().leave();
    this.#visitors.push(joinFarAway(this.room, `visitor${this.#visits++}`));
  }

  beforePatch() {
    const { game, random } = this;
    for (const entity of game.entities) if (random.chance(0.3)) entity.secret = random.int(1000);
    const entity = random.pick(this.#hidden);
    const roll = entity ? random.int(10) : 0;
    if (roll < 3) {
      this.#hidden.push(game.newEntity(random, FAR_AWAY));
      game.insert(random, this.#hidden.at(-1), `hidden${random.int(1e9)}`);
    } else if (roll < 5) game.extract(this.#hidden.splice(this.#hidden.indexOf(entity), 1)[0]);
    else if (roll < 7) game.moveTo(entity, [5000 + random.int(99), 5000, 0]);
    else if (roll < 9) entity.target = random.pick(this.#hidden);
    else {
      entity.friends ??= newCollection("array");
      entity.friends.push(random.pick(this.#hidden));
    }
  }
}
