/** Activity that no player of a game may learn of. */
import { make } from "../../support/schemas.js";
import { COLLECTIONS, Piece } from "./game.js";

const FAR = 1e5;

export class Bystanders {
  pieces = [];
  born = 0;

  /** The spy joins in the quiet run too, because a join moves later clients' turns to scan. */
  constructor(game) {
    this.game = game;
    this.spy = game.room.interest.viewer(game.room.join("spy").client);
    this.collections = COLLECTIONS.filter((name) => !game.collections[name].everywhere);
  }

  step(random) {
    const { game, spy, pieces } = this;
    const { interest, state } = game.room;
    const place = () => ({ x: FAR + random.int(99), y: FAR + random.int(99) });
    const any = () => (pieces.length > 0 && random.chance(0.5) ? random.pick(pieces) : game.any(random)).instance;
    if (pieces.length > 6) {
      const { name, collection } = pieces.shift();
      state[collection].delete(name);
    }
    if (this.collections.length > 0) {
      const piece = { name: `hidden${this.born++}`, collection: random.pick(this.collections) };
      piece.instance = make(Piece, { ...place(), heading: 0, size: 0, floor: 0, range: 30, stealth: 0, score: 3 });
      state[piece.collection].set(piece.name, piece.instance);
      pieces.push(piece);
    }
    // They require each other and what the players see, and another group looks at all of it.
    for (const { instance } of pieces) {
      const target = any();
      Object.assign(instance, place(), { target: target === instance ? undefined : target });
    }
    const group = interest.group(random.pick(["green", "grey"]));
    group.follow(any(), any(), any())[random.pick(["pin", "unpin"])](any());
    spy[random.pick(["join", "leave"])](group);
    interest.near(any(), 30);
  }
}
