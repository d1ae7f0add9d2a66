import { StateView } from "@colyseus/schema";
import { type Client, Room } from "colyseus";
import { InterestSerializer } from "colyseus-interest";
import { Dashboard } from "./dashboard.js";
import { Game } from "./game/game.js";
import { readAddress, readDirection, readName, readPlace, readSwitches, readVariant } from "./input.js";
import { TILE, ZoneMap } from "./shared/map.js";
import type { Variant } from "./shared/protocol.js";
import { BYTES_PER_TICK, CONE, FORGET_RADIUS, PATCH_MS, RADIUS, TIERS } from "./shared/rules.js";
import { WorldState } from "./state.js";
import { arrive, refuseTooManyRooms, Travel } from "./travel.js";

const RECONNECT_SECONDS = 10;
const MOVING = { precision: { x: 0.05, y: 0.05, heading: { angleBits: 7 } } };

export class WorldRoom extends Room<{ state: WorldState; metadata: Variant }> {
  override state = new WorldState();
  override patchRate = PATCH_MS;
  override maxMessagesPerSecond = 100;
  private game!: Game;
  private dashboard!: Dashboard;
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
    this.dashboard = new Dashboard(this.state, interest);
    this.travel = new Travel(variant, this.game);

    this.onMessage("walk", (client, input: unknown) => this.game.heroOf(client)?.walk(readDirection(input)));
    this.onMessage("attack", (client) => this.game.heroOf(client)?.attack());
    this.onMessage("teleport", (client, input: unknown) => this.game.heroOf(client)?.teleport(readPlace(input)));
    this.onMessage("rename", (client, input: unknown) => this.game.heroOf(client)?.rename(readName(input)));
    this.onMessage("switch", (client, input: unknown) => this.travel.toSwitches(client, readSwitches(input)));
    this.onMessage("watch", (client) => this.dashboard.watch(client));
    this.onMessage("inspect", (client, input: unknown) => this.dashboard.inspect(client, readAddress(input)));
  }

  override async onJoin(client: Client, options: unknown): Promise<void> {
    // The player is stored under the session id, so the client's view follows it with no further code.
    const player = this.game.add(client, await arrive(options));
    client.view = new StateView();
    client.view.add(player);
  }

  /** One step for each patch: two timers would drift apart and make movement uneven. */
  override onBeforePatch(): void {
    this.game.step();
    for (const client of this.clients) if (this.game.heroOf(client)?.isInPortal) this.travel.throughPortal(client);
    this.dashboard.update(this.clients);
  }

  override onDrop(client: Client): void {
    this.game.heroOf(client)?.walk(undefined);
    this.allowReconnection(client, RECONNECT_SECONDS);
  }

  override onLeave(client: Client): void {
    this.game.remove(client);
    this.dashboard.forget(client);
  }
}
