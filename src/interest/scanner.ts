import { IntList } from "../world/arrays.js";
import { PLACE } from "../world/layout.js";
import type { Mirrored } from "../world/node.js";
import type { World } from "../world/world.js";
import { Detail, ENTRY, Entry } from "./entry.js";
import type { Eye } from "./focus.js";
import { Marks } from "./marks.js";
import type { Outlook } from "./outlook.js";
import type { InterestSettings } from "./settings.js";
import { isSeen, LINGER_PATCHES, mayLinger, type Sight } from "./sight.js";

/** Finds out what leaves, enters and changes for one client. The results hold until the next scan. */
export class Scanner {
  /** Indexes into the known list, ascending. */
  readonly leaving = new IntList();
  /** Indexes into the known list once `leaving` is taken out, ascending: entities with a newer version. */
  readonly changed = new IntList();
  /** Slots that may not wait for the budget. */
  readonly urgent = new IntList();
  /** The other slots to enter, nearest first. */
  readonly entering = new IntList();
  /** Followed, pinned and urgent slots. */
  private readonly held = new Marks();

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly sight: Sight,
  ) {}

  scan(outlook: Outlook): void {
    const { viewer, focus, expansion, known } = outlook;
    const { settings, world } = this;
    focus.update();
    expansion.update(focus.eyes, viewer.seeAll, viewer.wantsExpansion);
    viewer.wantsExpansion = false;
    outlook.learnRadius = viewer.seeAll ? Infinity : expansion.radius(viewer.radius);
    outlook.forgetRadius =
      viewer.radius === settings.radius ? settings.forgetRadius : viewer.radius * settings.forgetFactor;
    outlook.nearby.update(focus.eyes, viewer.radius, viewer.seeAll);

    this.leaving.length = 0;
    this.urgent.length = 0;
    this.entering.length = 0;
    this.changed.reserve(known.length + 1);
    this.findHeld(outlook);

    const turn = world.tick + outlook.phase;
    const forgets = settings.forgetEvery === 1 || expansion.isRunning || turn % settings.forgetEvery === 0;
    const learns =
      settings.learnEvery === 1 || expansion.isRunning || !!outlook.waitingSince || turn % settings.learnEvery === 0;
    const isPlain = !this.sight.hasRules && focus.eyes.length === 1 && !viewer.seeAll;
    if (isPlain) this.checkKnownByDistance(outlook, focus.eyes[0], forgets ? outlook.forgetRadius : Infinity);
    else this.checkKnownByRules(outlook, forgets);
    if (learns && isPlain) this.findNewByDistance(outlook, focus.eyes[0]);
    else if (learns) this.findNewByRules(outlook);
    if (this.entering.length > 1) this.sortEntering(outlook);
  }

  private findHeld(outlook: Outlook): void {
    const { followed, pinned } = outlook.focus;
    this.held.clear(this.world.entities.nodes.length);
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
    if (entity === outlook.knownOwn || outlook.holds(entity)) {
      if (list === this.urgent) outlook.knownOwn = entity;
    } else if (isSeen(this.sight.judge(outlook, slot, outlook.forgetRadius, true))) {
      list.push(slot);
    }
  }

  /** The loop that most games spend their time in. NaN, which marks a deleted entity, fails the comparison. */
  private checkKnownByDistance(outlook: Outlook, { x, y, z }: Eye, radius: number): void {
    const { places, versions } = this.world.entities;
    const { entries, length } = outlook.known;
    const changed = this.changed.items;
    const limit = radius * radius;
    let changedCount = 0;
    let kept = 0;
    for (let index = 0; index < length; index++) {
      const slot = entries[index * ENTRY + Entry.Slot];
      const dx = places[slot * PLACE] - x;
      const dy = places[slot * PLACE + 1] - y;
      const dz = places[slot * PLACE + 2] - z;
      if (!(dx * dx + dy * dy + dz * dz <= limit) && !this.isHeldAndSeen(outlook, slot)) {
        this.leaving.push(index);
        continue;
      }
      // Without a branch, which moving and resting entities in a mixed order would keep mispredicting.
      const difference = versions[slot] ^ entries[index * ENTRY + Entry.Version];
      changed[changedCount] = kept++;
      changedCount += (difference | -difference) >>> 31;
    }
    this.changed.length = changedCount;
  }

  private isHeldAndSeen(outlook: Outlook, slot: number): boolean {
    return this.held.has(slot) && isSeen(this.sight.judge(outlook, slot, outlook.forgetRadius, true));
  }

  private checkKnownByRules(outlook: Outlook, forgets: boolean): void {
    const { versions } = this.world.entities;
    const { entries, details, length } = outlook.known;
    const { sight, leaving, changed } = this;
    changed.length = 0;
    for (let index = 0; index < length; index++) {
      const at = index * ENTRY;
      const slot = entries[at + Entry.Slot];
      let stays: boolean;
      if (forgets) {
        const verdict = sight.judge(outlook, slot, outlook.forgetRadius, this.held.has(slot));
        const hiddenFor = mayLinger(verdict) ? details[at + Detail.HiddenFor] + this.settings.forgetEvery : 0;
        details[at + Detail.HiddenFor] = hiddenFor;
        stays = hiddenFor > 0 ? hiddenFor <= LINGER_PATCHES : isSeen(verdict);
      } else {
        stays = !sight.isForbidden(outlook, slot);
      }
      if (!stays) leaving.push(index);
      else if (versions[slot] !== entries[at + Entry.Version]) changed.push(index - leaving.length);
    }
  }

  private findNewByDistance(outlook: Outlook, { x, y, z }: Eye): void {
    const { places } = this.world.entities;
    const { items, length } = outlook.nearby.slots;
    const limit = outlook.learnRadius * outlook.learnRadius;
    for (let i = 0; i < length; i++) {
      const slot = items[i];
      const dx = places[slot * PLACE] - x;
      const dy = places[slot * PLACE + 1] - y;
      const dz = places[slot * PLACE + 2] - z;
      if (dx * dx + dy * dy + dz * dz <= limit && !this.held.has(slot)) this.entering.push(slot);
    }
  }

  private findNewByRules(outlook: Outlook): void {
    const { items, length } = outlook.nearby.slots;
    for (let i = 0; i < length; i++) {
      const slot = items[i];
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
