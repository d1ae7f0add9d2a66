import { newCollection } from "../support/schemas.js";
import { ownedBy } from "./privacy.js";

const FAR_AWAY = [5000, 5000, 0];

export function joinFarAway(room, sessionId) {
  const onJoin = ({ client }) => room.interest.viewer(client).follow({ x: FAR_AWAY[0], y: FAR_AWAY[1], layer: 0 });
  return room.join(sessionId, { onJoin });
}

/** All that an entity keeps alive in the host. */
function referredBy(entity) {
  const found = new Set([entity]);
  for (const other of found) for (const next of [other?.target, ...(other?.friends ?? [])]) if (next) found.add(next);
  return [...found];
}

/** What happens where no player can see it. It must leave their bytes as they were. */
export class Noise {
  #hidden = [];
  /** Deleted ones too, which live on for as long as another refers to them. */
  #referrers = new Set();
  #visitors = [];
  #visits = 0;

  constructor(
    private game,
    private room,
    private random,
    private hasVisitors,
  ) {
    // A hidden referrer may change the order of the frame that has a return, as docs/guarantees.md says.
    game.beforeReturn = (entity) => this.#release(entity);
    // To the host, a deleted entity that is referred to still holds its items, and grants of shared ones follow that.
    game.beforeDespawn = (entity) => {
      const deleted = referredBy(entity).filter((other) => other === entity || !game.homes.has(other));
      const mayBeShared = (item) => game.sharedItems.has(item) || game.items.includes(item);
      if (deleted.some((other) => [...ownedBy(game, other)].some(mayBeShared))) this.#release(entity);
    };
  }

  forgetEntities() {
    this.#hidden = [];
    this.#referrers.clear();
  }

  /** A join makes the server read the state in the middle of a patch. */
  visit() {
    if (!this.hasVisitors || !this.random.chance(0.3)) return;
    if (this.#visitors.length > 1) this.#visitors.shift().leave();
    this.#visitors.push(joinFarAway(this.room, `visitor${this.#visits++}`));
  }

  /** Revoking a hidden entity from one of the `views` changes nothing, but the server cannot know that. */
  beforePatch(views) {
    const { game, random } = this;
    for (const entity of game.entities) if (random.chance(0.3)) entity.secret = random.int(1000);
    const entity = random.pick(this.#hidden);
    const roll = entity ? random.int(12) : 0;
    const target = (random.chance(0.7) && random.pick(game.entities)) || random.pick(this.#hidden);
    if (roll < 3) {
      this.#hidden.push(game.newEntity(random, FAR_AWAY));
      game.insert(random, this.#hidden.at(-1), `hidden${random.int(1e9)}`);
    } else if (roll < 5) game.extract(this.#hidden.splice(this.#hidden.indexOf(entity), 1)[0]);
    else if (roll < 7) game.moveTo(entity, [5000 + random.int(99), 5000, 0]);
    // Any use of a view settles the grants of shared items anew, as docs/guarantees.md says.
    else if (roll < 8 && game.sharedItems.size === 0) random.pick(views)?.remove(entity);
    else this.refer(random.pick(["target", "target", "friends", "friends", "unfriend"]), entity, target);
  }

  #release(entity) {
    const holds = (other) => referredBy(other).includes(entity);
    for (const referrer of this.#referrers) {
      if (holds(referrer.target)) referrer.target = undefined;
      if (referrer.friends.some(holds)) referrer.friends = newCollection("array");
    }
  }

  refer(how, entity, target) {
    this.#referrers.add(entity);
    entity.friends ??= newCollection("array");
    if (how === "target") entity.target = target;
    else if (how === "unfriend") entity.friends.shift();
    // The host never lets go of what an array held twice, so it could not be released before a return.
    else if (!entity.friends.includes(target)) entity.friends.push(target);
  }
}
