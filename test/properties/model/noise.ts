import { newCollection } from "../../support/schemas.js";
import { ownedBy } from "./privacy.js";

const FAR_AWAY = [5000, 5000, 0];

export function joinFarAway(room, sessionId) {
  const onJoin = ({ client }) => room.interest.viewer(client).follow({ x: FAR_AWAY[0], y: FAR_AWAY[1], layer: 0 });
  return room.join(sessionId, { onJoin });
}

/** All that an entity keeps alive in the host. */
function referredBy(game, entity) {
  const found = new Set([entity]);
  for (const other of found) {
    const owners = other ? [...ownedBy(game, other)].map(({ owner }) => owner) : [];
    for (const next of [other?.target, ...(other?.friends ?? []), ...owners]) if (next) found.add(next);
  }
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
    private hiding,
  ) {
    // Colyseus counts a reference as a holder. It overwrites the log of an instance that returns only if none held it
    // meanwhile, so a hidden referrer decides whether the order of the game's writes can still be known.
    game.beforeReturn = (entity) => this.#release(entity);
    // For the same reason a deleted entity still holds its items, and Colyseus passes grants of shared ones up to it.
    game.beforeDespawn = (entity) => {
      const deleted = referredBy(game, entity).filter((other) => other === entity || !game.homes.has(other));
      const mayBeShared = (item) => game.sharedItems.has(item) || game.items.includes(item);
      if (deleted.some((other) => [...ownedBy(game, other)].some(mayBeShared))) this.#release(entity);
    };
  }

  forgetEntities() {
    this.#referrers.clear();
    this.#hidden = [];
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
      this.#hidden.push(game.newEntity(random, this.#place()));
      game.insert(
        random,
        this.#hidden.at(-1),
        `hidden${random.int(1e9)}`,
        this.hiding === "view" ? game.containers[0] : undefined,
      );
    } else if (roll < 5) game.extract(this.#hidden.splice(this.#hidden.indexOf(entity), 1)[0]);
    else if (roll < 7) game.moveTo(entity, this.#place());
    // Any use of a view settles the grants of shared items anew, as docs/guarantees.md says.
    else if (roll < 8 && game.sharedItems.size === 0) random.pick(views)?.remove(entity);
    else this.refer(random.pick(["target", "target", "friends", "friends", "unfriend"]), entity, target);
  }

  /** A spectator sees whatever has a position and is granted. */
  #place() {
    const { game, random, hiding } = this;
    if (hiding === "view") return game.randomPlace(random);
    return [hiding === "distance" ? 5000 + random.int(99) : Infinity, 5000, 0];
  }

  #release(entity) {
    const holds = (other) => referredBy(this.game, other).includes(entity);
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
    // Colyseus never lets go of what an array held twice, so it could not be released before a return.
    else if (!entity.friends.includes(target)) entity.friends.push(target);
  }
}
