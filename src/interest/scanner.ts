import { IntList } from "../world/arrays.js";
import { PLACE } from "../world/layout.js";
import type { Mirrored } from "../world/node.js";
import type { World } from "../world/world.js";
import { Entry } from "./entry.js";
import type { Eye } from "./focus.js";
import { Marks } from "./marks.js";
import type { Outlook } from "./outlook.js";
import type { InterestSettings } from "./settings.js";
import { isSeen, LINGER_PATCHES, mayLinger, type Sight } from "./sight.js";

/** Finds out what leaves and enters for one client. The results hold until the next scan. */
export class Scanner {
  /** Indexes into the known list, ascending. */
  readonly leaving = new IntList();
  /** Slots that may not wait for the budget. */
  readonly urgent = new IntList();
  /** The other slots to enter, nearest first. */
  readonly entering = new IntList();
  /** Followed, pinned and urgent slots. */
  private readonly held = new Marks();
  private readonly far = new Marks();

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly sight: Sight,
  ) {}

  scan(outlook: Outlook): void {
    const { viewer, focus, expansion } = outlook;
    const { settings, world } = this;
    const { learnRadius, forgetRadius } = outlook;
    focus.update();
    expansion.update(focus, viewer.seeAll, viewer.wantsExpansion);
    viewer.wantsExpansion = false;
    outlook.learnRadius = viewer.seeAll ? Infinity : expansion.radius(viewer.radius);
    outlook.forgetRadius =
      viewer.radius === settings.radius ? settings.forgetRadius : viewer.radius * settings.forgetFactor;
    const isPlain = !this.sight.hasRules && focus.eyeCount === 1 && !viewer.seeAll;
    outlook.nearby.update(focus, viewer.radius, isPlain ? outlook.forgetRadius : undefined, viewer.seeAll);

    this.leaving.length = 0;
    this.urgent.length = 0;
    this.entering.length = 0;
    this.findHeld(outlook);

    const turn = world.tick + outlook.phase;
    const cannotWait =
      expansion.isRunning || learnRadius !== outlook.learnRadius || forgetRadius !== outlook.forgetRadius;
    const forgets = settings.forgetEvery === 1 || cannotWait || turn % settings.forgetEvery === 0;
    const learns =
      settings.learnEvery === 1 || cannotWait || !!outlook.waitingSince || turn % settings.learnEvery === 0;
    if (isPlain) this.checkKnownByDistance(outlook, focus.firstEye, forgets ? outlook.forgetRadius : Infinity);
    else this.checkKnownByRules(outlook, forgets);
    if (learns && isPlain) this.findNewByDistance(outlook, focus.firstEye);
    else if (learns) this.findNewByRules(outlook);
    if (this.entering.length > 1) this.sortEntering(outlook);
  }

  private findHeld(outlook: Outlook): void {
    const { followed, pinned, soleSlot } = outlook.focus;
    this.held.clear(this.world.entities.nodes.length);
    if (soleSlot >= 0 && soleSlot === outlook.knownOwn) {
      this.held.add(soleSlot);
      return;
    }
    for (let i = 0; i < followed.length; i++) this.hold(outlook, followed[i], this.urgent);
    for (const entity of outlook.survivors ?? NOTHING) {
      const survives = entity.alive && isSeen(this.sight.judge(outlook, entity.slot, outlook.forgetRadius, true));
      if (survives) this.hold(outlook, entity, this.urgent);
    }
    for (let i = 0; i < pinned.length; i++) this.hold(outlook, pinned[i], this.entering);
  }

  private hold(outlook: Outlook, entity: Mirrored, list: IntList): void {
    const { slot } = entity;
    if (this.held.has(slot)) return;
    this.held.add(slot);
    if (slot === outlook.focus.soleSlot ? outlook.known.indexOf(slot) >= 0 : outlook.holds(entity)) {
      if (list === this.urgent) outlook.knownOwn = slot;
    } else if (isSeen(this.sight.judge(outlook, slot, outlook.forgetRadius, true))) {
      list.push(slot);
    }
  }

  /** NaN, which marks a deleted entity, fails the comparison. */
  private checkKnownByDistance(outlook: Outlook, { x, y, z }: Eye, radius: number): void {
    const { places } = this.world.entities;
    const { border } = outlook.nearby;
    const { leaving } = this;
    const limit = radius * radius;
    for (let i = border.length - 1; i >= 0; i--) {
      const slot = border[i];
      const dx = places[slot * PLACE] - x;
      const dy = places[slot * PLACE + 1] - y;
      const dz = places[slot * PLACE + 2] - z;
      if (dx * dx + dy * dy + dz * dz <= limit || this.isHeldAndSeen(outlook, slot)) continue;
      leaving.push(slot);
      border[i] = border[border.length - 1];
      border.pop();
    }
    if (leaving.length > 0) this.slotsToIndexes(outlook, leaving);
  }

  /** Leaves out the slots that are not known. */
  private slotsToIndexes({ known }: Outlook, list: IntList): void {
    if (list.length === 1) {
      list.items[0] = known.indexOf(list.items[0]);
      if (list.items[0] < 0) list.length = 0;
      return;
    }
    this.far.clear(this.world.entities.nodes.length);
    for (let i = 0; i < list.length; i++) this.far.add(list.items[i]);
    list.length = 0;
    for (let index = 0; index < known.length; index++) if (this.far.has(known.slot(index))) list.push(index);
  }

  private isHeldAndSeen(outlook: Outlook, slot: number): boolean {
    return this.held.has(slot) && isSeen(this.sight.judge(outlook, slot, outlook.forgetRadius, true));
  }

  private checkKnownByRules(outlook: Outlook, forgets: boolean): void {
    const { known } = outlook;
    const { sight, leaving } = this;
    const { entries } = known;
    const lingers = !!(this.settings.cone || this.settings.walls);
    for (let index = 0; index < known.length; index++) {
      const slot = known.slot(index);
      let stays: boolean;
      if (forgets) {
        const verdict = sight.judge(outlook, slot, outlook.forgetRadius, this.held.has(slot));
        stays = isSeen(verdict);
        if (lingers) {
          const at = known.entry(index) + Entry.HiddenFor;
          entries[at] = mayLinger(verdict) ? entries[at] + this.settings.forgetEvery : 0;
          stays ||= entries[at] > 0 && entries[at] <= LINGER_PATCHES;
        }
      } else {
        stays = !sight.isForbidden(outlook, slot);
      }
      if (!stays) leaving.push(index);
    }
  }

  private findNewByDistance(outlook: Outlook, { x, y, z }: Eye): void {
    const { places } = this.world.entities;
    const { unknown } = outlook.nearby;
    const limit = outlook.learnRadius * outlook.learnRadius;
    for (let i = 0; i < unknown.length; i++) {
      const slot = unknown[i];
      const dx = places[slot * PLACE] - x;
      const dy = places[slot * PLACE + 1] - y;
      const dz = places[slot * PLACE + 2] - z;
      if (dx * dx + dy * dy + dz * dz <= limit && !this.held.has(slot)) this.entering.push(slot);
    }
  }

  private findNewByRules(outlook: Outlook): void {
    for (const slot of outlook.nearby.unknown) {
      if (this.held.has(slot)) continue;
      if (isSeen(this.sight.judge(outlook, slot, outlook.learnRadius, false))) this.entering.push(slot);
    }
  }

  /** Ties go by age, never by slot: slots depend on entities that the client must learn nothing of. */
  private sortEntering(outlook: Outlook): void {
    const { entities } = this.world;
    const { sight } = this;
    const { items, length } = this.entering;
    const compare = (a: number, b: number): number =>
      sight.distance(outlook, a) - sight.distance(outlook, b) || entities.node(a).serial - entities.node(b).serial;
    if (length > 8) {
      this.entering.view().sort(compare);
      return;
    }
    for (let i = 1; i < length; i++) {
      const slot = items[i];
      let at = i;
      for (; at > 0 && compare(items[at - 1], slot) > 0; at--) items[at] = items[at - 1];
      items[at] = slot;
    }
  }
}

const NOTHING: readonly Mirrored[] = [];
