/** The documented rules, by brute force. All sets hold the server's instances. */
const HYSTERESIS = 1.1;
const LIMIT_HYSTERESIS = 1.25;

function crosses(from, to, column, row, side) {
  let [enter, exit] = [0, 1];
  for (const [axis, tile] of Object.entries({ x: column, y: row })) {
    const times = [tile, tile + 1].map((edge) => (edge * side - from[axis]) / (to[axis] - from[axis]));
    enter = Math.max(enter, Math.min(...times));
    exit = Math.min(exit, Math.max(...times));
  }
  return enter < exit;
}

/** Its centre or an edge must show, and the tiles that it stands on hide nothing of it. */
export function isWalledOff({ test, cellSize, blocked }, from, to, size) {
  if (test) return !test(from, to);
  const isUnder = (tile, at) => Math.abs((tile + 0.5) * cellSize - at) < size;
  const blocks = (column, row) => blocked(column, row) && !(isUnder(column, to.x) && isUnder(row, to.y));
  const bearing = Math.atan2(to.y - from.y, to.x - from.x);
  const edges = [-0.999 * size, 0.999 * size]
    .map((aside) => ({ x: to.x - aside * Math.sin(bearing), y: to.y + aside * Math.cos(bearing) }))
    .filter(({ x, y }) => !blocks(Math.floor(x / cellSize), Math.floor(y / cellSize)));
  return [to, ...edges].every((end) => isBlocked(cellSize, blocks, from, end));
}

function isBlocked(cellSize, blocked, from, to) {
  const [columns, rows] = ["x", "y"].map((axis) => [from, to].map((end) => Math.floor(end[axis] / cellSize)));
  for (let column = Math.min(...columns); column <= Math.max(...columns); column++) {
    for (let row = Math.min(...rows); row <= Math.max(...rows); row++) {
      const isEnd = [0, 1].some((end) => column === columns[end] && row === rows[end]);
      if (!isEnd && blocked(column, row) && crosses(from, to, column, row, cellSize)) return true;
    }
  }
  return false;
}

function isInCone({ angle, exceptWithin }, from, to, size) {
  const distance = Math.hypot(to.x - from.x, to.y - from.y);
  const turn = Math.acos(Math.cos(Math.atan2(to.y - from.y, to.x - from.x) - from.heading));
  return distance - size <= exceptWithin || turn <= angle / 2 + Math.asin(size / distance);
}

const read = (option, instance) =>
  typeof option === "function" ? option(instance) : typeof option === "string" ? instance[option] : option;

/** The end of a chain of mirrors. Those in a circle follow nothing. */
function sourceOf(player) {
  const chain = new Set([player]);
  for (const { mirrored } of chain) if (mirrored) chain.add(mirrored);
  const last = [...chain].at(-1);
  return last.mirrored ? player : last;
}

/** What one player may see of the game as it is now. */
export class Oracle {
  constructor(game, own) {
    const player = sourceOf(own);
    Object.assign(this, { game, player, grants: own.grants });
    this.living = new Map([...game.pieces.values()].map(({ instance, collection }) => [instance, collection]));
    const followed = player.targets ?? [game.pieces.get(player.name)?.instance];
    const shared = [...player.groups].flatMap(({ targets }) => targets);
    this.eyes = [
      ...this.eyesOf(followed, player.radius ?? game.options.radius, player.box ?? game.options.box),
      ...this.eyesOf(shared, game.options.radius, undefined),
    ];
    this.followed = [...followed, ...shared].filter((instance) => this.isGranted(instance));
    this.pins = [own, player, ...player.groups].flatMap(({ pins }) => [...pins]);
    this.pinned = this.pins.map(([instance]) => instance);
  }

  eyesOf(targets, usual, box) {
    return targets.flatMap((target) => {
      if (target?.constructor === Object) return { target, box, layer: target.layer, radius: target.radius ?? usual };
      if (!this.living.has(target)) return [];
      const { layer, sight } = this.optionsOf(target);
      return { target, box, layer: read(layer, target), radius: read(sight, target) ?? usual, hasCone: true };
    });
  }

  optionsOf(instance) {
    return this.game.collections[this.living.get(instance)];
  }

  isGranted(instance) {
    const collection = this.living.get(instance);
    return !!collection && (collection !== "shots" || !this.game.isGuarded || this.grants.has(instance));
  }

  isVisible(instance, target) {
    if (this.optionsOf(instance).ignores?.includes("visible")) return true;
    return this.game.options.visible?.(this.player.viewer, instance, target) ?? true;
  }

  /** Whether a client has an `everywhere` entity that is out of view. */
  isListed(instance) {
    const targets = this.eyes.length > 0 ? this.eyes.map(({ target }) => target) : [undefined];
    if (!this.isGranted(instance)) return false;
    return this.optionsOf(instance).everywhere.whenHidden || targets.some((target) => this.isVisible(instance, target));
  }

  /** The eyes that reach something of that collection, each with whether its cone and the walls let it see. */
  eyesOn(thing, options, stretch) {
    const [fieldOfView, lineOfSight] = ["fieldOfView", "lineOfSight"].map(
      (rule) => !options.ignores?.includes(rule) && this.game.options[rule],
    );
    const usual = this.game.firstRadius;
    const scale = (stretch * (options.radius ?? usual)) / usual;
    const size = read(options.size, thing) ?? 0;
    const reaches = ({ target, box, layer, radius }) => {
      if (options.layer && thing.floor !== layer) return false;
      const [dx, dy] = [Math.abs(thing.x - target.x), Math.abs(thing.y - target.y)];
      if (!box) return Math.hypot(dx, dy) - size <= radius * scale;
      const outside = [dx - (box.width * scale) / 2, dy - (box.height * scale) / 2];
      return Math.hypot(...outside.map((length) => Math.max(0, length))) <= size;
    };
    return this.eyes.filter(reaches).map(({ target, hasCone }) => {
      const isWalled = !!lineOfSight && isWalledOff(lineOfSight, target, thing, size);
      const isAside = fieldOfView && hasCone && !isInCone(fieldOfView, target, thing, size);
      return { target, isWalled, isClear: !isWalled && !isAside };
    });
  }

  isHeld(instance) {
    return this.player.seeAll || this.followed.includes(instance) || this.pinned.includes(instance);
  }

  /** The patches between the updates that its pins ask for. Infinite if none does. */
  rateOf(instance) {
    return Math.min(...this.pins.map(([pinned, every]) => (pinned === instance && every) || Infinity));
  }

  /** Those of the candidates that their collections' limits let through. `known` has the ones that were in view. */
  withinLimits(candidates, known) {
    const scoreOf = (instance) => {
      const { layer, size, priority } = this.optionsOf(instance);
      const eyes = this.eyes.filter((eye) => !layer || eye.layer === instance.floor);
      const nearest = Math.min(...eyes.map(({ target }) => Math.hypot(target.x - instance.x, target.y - instance.y)));
      const score = Math.max(0, nearest - (read(size, instance) ?? 0)) / (read(priority, instance) ?? 1);
      return known.has(instance) ? score / LIMIT_HYSTERESIS : score + 1e-9;
    };
    const onTop = this.withRequired(candidates.filter((one) => this.isHeld(one) || !this.optionsOf(one).limit));
    const ranked = [...this.living.keys()]
      .filter((instance) => candidates.includes(instance) && !onTop.has(instance))
      .sort((a, b) => scoreOf(a) - scoreOf(b));
    const rankOf = (instance) =>
      ranked.filter((other) => this.optionsOf(other) === this.optionsOf(instance)).indexOf(instance);
    return candidates.filter((instance) => rankOf(instance) < (this.optionsOf(instance).limit ?? Infinity));
  }

  /** A new mirror also gets what the other has by hysteresis. */
  inheritable() {
    return [...this.living.keys()].filter((instance) => this.verdictOn(instance, true) === "seen");
  }

  /** "seen", "covered" by only the cone, "walled" off, or "hidden". */
  verdictOn(instance, isKnown) {
    if (!this.isGranted(instance)) return "hidden";
    if (this.isHeld(instance)) return "seen";
    const near = this.eyesOn(instance, this.optionsOf(instance), isKnown ? HYSTERESIS : 1);
    const eyes = near.filter(({ target }) => this.isVisible(instance, target));
    if (eyes.some(({ isClear }) => isClear)) return "seen";
    return eyes.some(({ isWalled }) => !isWalled) ? "covered" : eyes.length > 0 ? "walled" : "hidden";
  }

  withRequired(instances) {
    const all = new Set(instances);
    for (const instance of all) {
      const required = [this.optionsOf(instance).requires?.(instance)].flat();
      for (const other of required) if (this.isGranted(other)) all.add(other);
    }
    return all;
  }

  /** `coveredFor` has the entities that were in view, each with the patches it has been covered for. It is updated. */
  next(coveredFor) {
    const [staying, entering] = [[], []];
    for (const instance of this.living.keys()) {
      const isKnown = coveredFor.has(instance);
      const verdict = this.verdictOn(instance, isKnown);
      const isCovered = isKnown && (verdict === "covered" || verdict === "walled");
      if (isKnown) coveredFor.set(instance, isCovered ? coveredFor.get(instance) + 1 : 0);
      const longest = Math.min(this.game.options.linger, verdict === "walled" ? 2 : Infinity);
      const lingers = isCovered && coveredFor.get(instance) <= longest;
      if (verdict === "seen" || lingers) (isKnown ? staying : entering).push(instance);
    }
    return { staying, entering };
  }

  near(at, radius) {
    const distanceOf = (other) =>
      Math.hypot(other.x - at.x, other.y - at.y) - (read(this.optionsOf(other).size, other) ?? 0);
    const sharesLayer = (other) =>
      !this.optionsOf(at).layer || !this.optionsOf(other).layer || other.floor === at.floor;
    return [...this.living.keys()].filter((other) => other !== at && sharesLayer(other) && distanceOf(other) <= radius);
  }
}
