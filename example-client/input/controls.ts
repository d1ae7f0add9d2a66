import type { Place } from "../../example-server/shared/protocol.js";
import { PATCH_MS } from "../../example-server/shared/rules.js";
import type { Connection } from "../connection.js";

const ATTACK_REPEAT_MS = 300;

/** What the keyboard and the touch controls ask of the hero. */
export class Controls {
  private direction: Place = { x: 0, y: 0 };
  private isDirectionSent = true;
  private attacks: ReturnType<typeof setInterval> | undefined;

  constructor(private readonly connection: Connection) {
    setInterval(() => {
      if (!this.isDirectionSent) this.sendDirection();
    }, PATCH_MS);
  }

  walk(direction: Place): void {
    this.direction = direction;
    this.sendDirection();
  }

  /** Sent at most once a patch: a finger reports more moves than the room accepts messages. */
  steer(direction: Place): void {
    this.direction = direction;
    this.isDirectionSent = false;
  }

  sendDirection(): void {
    this.isDirectionSent = true;
    this.connection.send("walk", this.direction);
  }

  startAttacking(): void {
    this.stopAttacking();
    this.connection.send("attack");
    this.attacks = setInterval(() => this.connection.send("attack"), ATTACK_REPEAT_MS);
  }

  stopAttacking(): void {
    clearInterval(this.attacks);
  }
}
