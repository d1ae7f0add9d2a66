import { randomUUID } from "node:crypto";
import { StateView } from "@colyseus/schema";
import { type Client, Room } from "colyseus";
import { InterestSerializer } from "colyseus-interest";
import { claimCharacter, storeCharacter } from "./characters.js";
import { Game } from "./game/game.js";
import { readDirection, readName, readPlace, readSwitches, readTicket, readVariant } from "./input.js";
import { TILE, ZoneMap } from "./shared/map.js";
import type { Variant } from "./shared/protocol.js";
import { BYTES_PER_TICK, CONE, FORGET_RADIUS, PATCH_MS, RADIUS, TIERS } from "./shared/rules.js";
import { WorldState } from "./state.js";
import { Traffic } from "./traffic.js";
import { refuseTooManyRooms, Travel } from "./travel.js";

const RECONNECT_SECONDS = 10;
const MOVING = { precision: { x: 0.05, y: 0.05, heading: { angleBits: 7 } } };

export class WorldRoom extends Room<{ state: WorldState; metadata: Variant }> {
  override state = new WorldState();
  override patchRate = PATCH_MS;
  override maxMessagesPerSecond = 100;
  private game!: Game;
  private traffic!: Traffic;
  private travel!: Travel;

  override onCreate(options: unknown): void {
    refuseTooManyRooms();
    const variant = readVariant(options);
    const map = new ZoneMap(variant.zone);
    this.metadata = variant;
    this.state.assign(variant);

    const interest = new InterestSerializer<WorldState>({
      radius: RADIUS,
      forgetRadius: FORGET_RADIUS,
      collections: {
        players: { ...MOVING, priority: 4 },
        monsters: MOVING,
        loot: { precision: { x: 0.25, y: 0.25 } },
      },
      // Slower than a real game would want, so that you can watch it.
      teleport: { distance: 8, ticks: 20 },
      tiers: variant.tiers ? TIERS : undefined,
      bytesPerTick: variant.budget ? BYTES_PER_TICK : undefined,
      fieldOfView: variant.cone ? { ...CONE, heading: "heading" } : undefined,
      lineOfSight: variant.walls ? { cellSize: TILE, blocked: (column, row) => map.isWall(column, row) } : undefined,
    }).attach(this);

    this.game = new Game(this.state, map, interest);
    this.traffic = new Traffic(this.state, interest);
    this.travel = new Travel(variant, this.game);

    this.onMessage("walk", (client, input: unknown) => this.game.heroOf(client)?.walk(readDirection(input)));
    this.onMessage("attack", (client) => this.game.heroOf(client)?.attack());
    this.onMessage("teleport", (client, input: unknown) => this.game.heroOf(client)?.teleport(readPlace(input)));
    this.onMessage("rename", (client, input: unknown) => this.game.heroOf(client)?.rename(readName(input)));
    this.onMessage("switch", (client, input: unknown) => this.travel.toSwitches(client, readSwitches(input)));
    this.onMessage("watch", (client) => this.traffic.watch(client));
  }

  override async onJoin(client: Client, options: unknown): Promise<void> {
    const ticket = readTicket(options) ?? randomUUID();
    const hero = this.game.add(client, ticket, await claimCharacter(ticket, this.roomId));
    hero.rename(readName(options));
    client.view = new StateView();
    client.view.add(hero.player);
  }

  /** One step for each patch: two timers would drift apart and make movement uneven. */
  override onBeforePatch(): void {
    this.game.step();
    for (const client of this.clients) if (this.game.heroOf(client)?.isInPortal) this.travel.throughPortal(client);
    this.traffic.update(this.clients);
  }

  override onDrop(client: Client): void {
    this.game.heroOf(client)?.walk(undefined);
    // It rejects if the client never finished joining or the room is closing. `onLeave` follows either way.
    this.allowReconnection(client, RECONNECT_SECONDS).catch(() => {});
  }

  override async onLeave(client: Client): Promise<void> {
    this.traffic.forget(client);
    const hero = this.game.heroOf(client);
    if (hero) await this.release(hero.ticket);
  }

  /** Also called by the room that the ticket's owner joins next, which may be on another process. */
  async release(ticket: string): Promise<void> {
    const character = this.game.remove(ticket);
    if (character) await storeCharacter(ticket, character);
  }
}
