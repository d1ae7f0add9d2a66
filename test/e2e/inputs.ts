import { define } from "../support/schemas.js";
import { arena } from "./arena.js";

const Move = define("Move", { dx: "int8" });
export const TICK_MS = 50;

/** Both ends run this. Its step is no multiple of any precision in the tests. */
export function walk(player, { dx }) {
  player.x += dx / 7;
}

/** A `defineInput()` room, for Colyseus 0.18. */
export function inputArena(options, Base = arena(options)) {
  return class InputArena extends Base {
    inputs = this.defineInput(Move, { tickRate: 1000 / TICK_MS });

    /** Applies up to `limit` of each client's inputs. */
    step(limit = Infinity) {
      for (const { sessionId } of this.clients) {
        const inputs = this.inputs.get(sessionId);
        for (let i = 0; i < limit && inputs.size > 0; i++) walk(this.state.players.get(sessionId), inputs.next());
      }
    }
  };
}

export function sendMoves(input, count, dx = 1) {
  input.data.dx = dx;
  for (let i = 0; i < count; i++) input.send();
}
