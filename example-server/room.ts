import { randomUUID } from "node:crypto";
import { StateView } from "@colyseus/schema";
import { type Client, ErrorCode, Room, ServerError } from "colyseus";
import { InterestSerializer } from "colyseus-interest";
import { claimCharacter, storeCharacter } from "./characters.js";
import { Game } from "./game/game.js";
import { isReturning, readDirection, readName, readPlace, readSwitches, readTicket, readZone } from "./input.js";
import { TILE, ZoneMap } from "./shared/map.js";
import type { Switches, Zone } from "./shared/protocol.js";
import { BYTES_PER_TICK, CONE, FORGET_RADIUS, PATCH_MS, RADIUS, TIERS } from "./shared/rules.js";
import { WorldState } from "./state.js";
import { Traffic } from "./traffic.js";
import { sendThroughPortal } from "./travel.js";

const RECONNECT_SECONDS = 10;
const LOST_HERO = "The server has restarted, or you were away too long. Your inventory and score start afresh.";
const MOVING = { precision: { x: 0.05, y: 0.05, heading: { angleBits: 7 } } };

/** Any client may ask for a new room, and each would simulate a whole world for good. */
const openZones = new Set<Zone>();

export class WorldRoom extends Room<{ state: WorldState; metadata: { zone: Zone } }> {
  override state = new WorldState();
  /** An empty zone keeps its towers and rules, and its monsters sleep. */
  override autoDispose = false;
  override patchRate = PATCH_MS;
  override maxMessagesPerSecond = 100;
  private readonly interest = new InterestSerializer<WorldState>({
    radius: RADIUS,
    forgetRadius: FORGET_RADIUS,
    collections: {
      // All that the scoreboard and the minimap need, twice a second.
      players: { ...MOVING, priority: 4, everywhere: { fields: ["name", "score", "x", "y"], every: 10 } },
      monsters: MOVING,
      loot: { precision: { x: 0.25, y: 0.25 } },
      towers: { remember: true },
    },
    // Slower than a real game would want, so that you can watch it.
    teleport: { distance: 8, ticks: 20 },
    onWake: (entity) => this.game.wake(entity),
    onSleep: (entity) => this.game.sleep(entity),
  }).attach(this);
  private readonly traffic = new Traffic(this.state, this.interest);
  private game!: Game;

  override onCreate(options: unknown): void {
    const zone = readZone(options);
    if (openZones.has(zone)) throw new ServerError(ErrorCode.MATCHMAKE_UNHANDLED, `The ${zone} has a room already.`);
    openZones.add(zone);
    this.metadata = { zone };
    this.state.zone = zone;
    this.game = new Game(this.state, new ZoneMap(zone), this.interest);
    this.switchRules({});

    this.onMessage("walk", (client, input: unknown) => this.game.heroOf(client)?.walk(readDirection(input)));
    this.onMessage("attack", (client) => this.game.heroOf(client)?.attack());
    this.onMessage("teleport", (client, input: unknown) =>
      this.game.teleport(this.game.heroOf(client), readPlace(input)),
    );
    this.onMessage("rename", (client, input: unknown) => this.game.heroOf(client)?.rename(readName(input)));
    this.onMessage("switch", (_client, input: unknown) => this.switchRules(readSwitches(input)));
    this.onMessage("watch", (client) => this.traffic.watch(client));
  }

  private switchRules(changes: Partial<Switches>): void {
    const { tiers, budget, cone, walls } = this.state.assign(changes);
    const { map } = this.game;
    this.interest.configure({
      tiers: tiers ? TIERS : undefined,
      bytesPerTick: budget ? BYTES_PER_TICK : undefined,
      fieldOfView: cone ? { ...CONE, heading: "heading" } : undefined,
      lineOfSight: walls ? { cellSize: TILE, blocked: (column, row) => map.isWall(column, row) } : undefined,
    });
  }

  override async onJoin(client: Client, options: unknown): Promise<void> {
    const ticket = readTicket(options) ?? randomUUID();
    await claimCharacter(ticket, this.roomId, (character) => {
      const hero = this.game.add(client, ticket, character);
      hero.rename(readName(options));
      client.view = new StateView();
      client.view.add(hero.player);
      if (!character && isReturning(options)) client.send("notice", LOST_HERO);
    });
  }

  /** One step for each patch: two timers would drift apart and make movement uneven. */
  override onBeforePatch(): void {
    this.game.step();
    for (const client of this.clients) {
      const hero = this.game.heroOf(client);
      if (hero?.isInPortal) void sendThroughPortal(client, hero, this.state.zone);
    }
    this.traffic.update(this.clients, this.game.awake.size);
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
