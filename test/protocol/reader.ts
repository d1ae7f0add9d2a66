// A decoder that follows docs/wire-format.md and imports nothing from the package. It is plain rather than fast.
// When it disagrees with the server, mend the page first, and then this from the page.
import { Bits, hash, isNumber, numberOf, signed, xor } from "./bits.js";
import { newLane, readDelta } from "./lanes.js";

const KINDS = { map: "map", array: "array", set: "set", collection: "set", stream: "set" };
const [ADD, REMOVE, LANE, CLEAR, INSERT, REVERSE, REWRITE] = [1, 3, 5, 6, 7, 8, 9];

function need(value, what) {
  if (!value) throw new Error(`The frame has a bad ${what}.`);
  return value;
}

const message = (type, body) => Buffer.concat([Buffer.of(17, 0xa0 | type.length), Buffer.from(type), body]);

export class Reader {
  /** The messages for the server. */
  replies = [];
  /** The commands, operations and sources that it has met. */
  met = new Set();
  radius = 0;
  settled = false;
  /** The keys of the entities that a full state has called deleted. */
  deleted = [];
  isBroken = false;

  /** `arrange` may sort the items of each set, and `depth` cuts off cycles. */
  state(arrange = (items) => items, depth = Infinity) {
    return plain(this.branches[0], arrange, depth);
  }

  receive(data) {
    if (data[0] === 0x4f) return this.isBroken || this.packet(data);
    if (data[0] === 13) return;
    const body = data.subarray(data[0] & 0x80 ? 9 : 1);
    this.bits = new Bits(body);
    if ((data[0] & 0x7f) === 14) this.fullState(body);
    else if (body.length > 0 && !this.isBroken) this.patch(body);
  }

  passesCheck(body) {
    return xor(body) === (this.frame + (this.frame >> 8)) % 256;
  }

  fullState(body) {
    const { bits } = this;
    need(bits.u(8) === 0x49 && bits.u(8) === 3, "version");
    bits.u(8);
    const [tableHash, json] = [bits.u(32), bits.bytes()];
    this.frame = bits.g(0);
    need(hash(json) === tableHash && this.passesCheck(body), "check");
    this.time = bits.u(32);
    bits.flag();
    this.nextEntry = bits.g(0);
    const deleted = [];
    for (let count = bits.g(0); count > 0; count--) deleted.push((deleted.at(-1) ?? -1) + 1 + bits.g(0));
    for (const { entry, item } of [...(this.known ?? []), ...(this.shelf?.values() ?? [])])
      if (deleted.includes(entry)) this.deleted.push(item.key);
    Object.assign(this, {
      table: JSON.parse(json),
      known: [],
      shelf: new Map(),
      byHandle: [],
      freeHandles: [],
      isBroken: false,
    });
    Object.assign(this, { settled: false, firstFrame: this.frame, tick: 0, newest: 0, applied: 0, unacknowledged: 0 });
    Object.assign(this, {
      step: Math.floor(this.table.patchMs),
      packetTime: undefined,
      packetStep: this.table.patchMs,
    });
    this.branches = [this.instance(0)];
    this.snapshot(this.branches[0]);
    this.commands(true, []);
    if (this.table.datagrams) this.acknowledge();
  }

  patch(body) {
    const { bits } = this;
    this.frame++;
    if (!this.passesCheck(body)) {
      this.isBroken = true;
      this.replies.push(message("__interest_resync", Buffer.of(0)));
      return;
    }
    bits.u(8);
    if (this.paused) return this.commands(false, this.paused);
    const patches = bits.g(0) + 1;
    const elapsed = patches * this.step + signed(bits.g(0));
    this.time += elapsed;
    this.step = Math.floor(elapsed / patches);
    for (let count = this.shelf.size > 0 ? bits.g(0) : 0; count > 0; count--) this.recall(bits.g(5));
    const updated = bits.flag() ? this.updatedIndexes().map((index) => need(this.known[index], "index")) : [];
    for (const entity of updated) {
      readDelta(bits, entity.lanes);
      entity.setIn = this.frame;
    }
    const regroups = updated.length > 0 && bits.flag();
    if (updated.length > 0) bits.flag();
    this.commands(false, regroups ? updated : []);
  }

  updatedIndexes() {
    const { bits } = this;
    const indexes = [];
    if (this.note("mask", bits.flag())) {
      const last = bits.g(5);
      for (let index = 0; index < last; index++) if (bits.flag()) indexes.push(index);
      return [...indexes, last];
    }
    do {
      const start = (indexes.length > 0 ? indexes.at(-1) + 2 : 0) + bits.g(0);
      const length = bits.g(indexes.length > 0 ? 0 : 5) + 1;
      for (let i = 0; i < length; i++) indexes.push(start + i);
    } while (this.note("another run", bits.flag()));
    return indexes;
  }

  commands(isFullState, toFront) {
    const { bits } = this;
    const commands = [
      () => this.record(this.address()),
      () => this.enter(isFullState),
      () => this.leave(),
      () => this.exact(),
      () => this.share(),
      () => this.status(),
      () => this.presence(),
      () => [
        bits.flag() ? this.entity() : need(this.shelf.get(bits.g(0)), "handle"),
        this.note("doubtful", bits.flag()),
      ],
      undefined,
      () => this.far(),
    ];
    let number = bits.unary();
    for (; number !== 0 && this.note("command", number) !== 9; number = bits.unary())
      need(commands[number - 1], "command")();
    bits.end();
    this.paused = number === 9 ? toFront : undefined;
    if (this.paused) return this.copyLanes();
    const isDropped = (entity) => entity.hasLeft || entity.isOutOfView;
    for (const entity of this.known)
      if (isDropped(entity) && entity.handle !== undefined) this.freeHandles.push(entity.handle);
    for (const entity of this.known) if (entity.handle === undefined && !isDropped(entity)) this.giveHandle(entity);
    for (const entity of this.known)
      if (entity.isOutOfView && !entity.hasLeft) this.shelf.set(entity.shelfHandle, entity);
    this.note("regroup", toFront.length > 0);
    this.known = [...new Set([...toFront, ...this.known])].filter((entity) => !isDropped(entity));
    return this.copyLanes();
  }

  copyLanes() {
    for (const { node, lanes } of [...this.known, ...this.shelf.values()]) {
      for (const { info, shown } of lanes) {
        let holder = node;
        for (const index of info.path.slice(0, -1))
          holder = holder?.values[index]?.isOwned ? holder.values[index] : null;
        if (holder) holder.values[info.path.at(-1)] = shown;
      }
    }
  }

  entity() {
    return need(this.known[this.bits.g(5)], "index");
  }

  address() {
    let node = this.bits.flag() ? this.entity().node : need(this.branches[this.bits.g(0)], "handle");
    while (this.bits.flag()) node = this.child(node);
    return node;
  }

  child(node) {
    const place = this.bits.g(node.items ? 4 : 2);
    return need(node.items ? node.items.find(({ slot }) => slot === place)?.value : node.values[place], "place");
  }

  enter(isFullState) {
    const { bits } = this;
    let former = null;
    if (bits.flag()) {
      if (bits.flag()) this.collection = this.address();
      this.layout = need(this.table.layouts[bits.g(2)], "layout");
      if (this.note("takeover", bits.flag())) former = this.entity();
    }
    const { collection, layout } = this;
    if (isFullState) this.note("survivor", bits.flag());
    const key = collection.kind === "map" ? bits.bytes().toString() : undefined;
    const node = former?.node ?? this.instance(layout.class);
    if (!former) this.snapshot(node);
    const lanes = layout.lanes.map((info) => newLane(info, bits.absolute()));
    const item = { key, value: node };
    const entry = this.nextEntry++ % 2 ** 31;
    this.known.push({ entry, node, lanes, collection, item, setIn: this.frame, baselines: new Map() });
    if (key === undefined) return;
    const index = collection.items.findIndex((other) => other.key === key);
    collection.items[index < 0 ? collection.items.length : index] = item;
  }

  leave() {
    const entity = this.entity();
    entity.hasLeft = true;
    const departure = this.note("departure", this.bits.flag() ? 1 + this.bits.u(1) : 0);
    if (departure < 2) entity.collection.items = entity.collection.items.filter((item) => item !== entity.item);
  }

  exact() {
    const entity = this.entity();
    entity.setIn = this.frame;
    for (const lane of entity.lanes) {
      if (this.bits.flag()) lane.shown = numberOf(this.bits.absolute(), { ...lane.info, precision: undefined });
    }
  }

  share() {
    const node = this.child(this.address());
    node.isOwned = false;
    this.branches[this.bits.g(0)] = node;
  }

  giveHandle(entity) {
    entity.handle = this.freeHandles.pop() ?? this.byHandle.length;
    this.byHandle[entity.handle] = entity;
  }

  recall(handle) {
    const entity = need(this.shelf.get(handle), "handle");
    this.note("recall", this.shelf.delete(handle));
    this.known.push(entity);
    this.giveHandle(entity);
    entity.setIn = this.frame;
  }

  far() {
    for (let count = this.bits.g(0) + 1; count > 0; count--)
      this.someLanes(need(this.shelf.get(this.bits.g(5)), "handle"));
  }

  status() {
    const hasSettled = this.bits.flag();
    if (hasSettled || this.bits.flag()) this.settled = hasSettled;
    if (this.bits.flag()) this.radius = this.bits.u64().readDoubleLE();
  }

  presence() {
    const entity = this.entity();
    entity.isOutOfView = !this.bits.flag();
    if (entity.isOutOfView) entity.shelfHandle = this.bits.g(5);
    if (entity.isOutOfView) this.branches[entity.shelfHandle] = entity.node;
    if (this.bits.flag()) this.someLanes(entity);
  }

  someLanes(entity) {
    entity.setIn = this.frame;
    for (const lane of entity.lanes) {
      if (!this.bits.flag()) continue;
      lane.number = this.bits.absolute();
      lane.shown = numberOf(lane.number, lane.info);
    }
  }

  instance(classId) {
    return { fields: need(this.table.classes[classId], "class").fields, values: [] };
  }

  /** `fresh` collects the new nodes, and `kept` is the node for source 4. */
  value(field, fresh, kept) {
    const { bits } = this;
    const { type, child } = need(field, "field");
    if (type === "boolean") return bits.flag();
    if (isNumber(type)) return numberOf(bits.absolute(), field);
    if (type === "bigint64") return bits.u64().readBigInt64LE();
    if (type === "biguint64") return bits.u64().readBigUInt64LE();
    if (type !== "ref" && !KINDS[type]) return bits.bytes().toString(type === "string" ? "utf8" : "hex");

    const source = this.note("source", bits.unary());
    if (source === 1) return this.entity().node;
    if (source === 3) return need(this.branches[bits.g(0)], "handle");
    if (source >= 4) return need(source === 4 && kept, "source");
    const handle = source === 2 ? bits.g(0) : undefined;
    const item = typeof child === "string" ? { type: child } : { type: "ref", child };
    const node = KINDS[type] ? { kind: KINDS[type], item, items: [] } : this.instance(bits.flag() ? bits.g(2) : child);
    if (source === 2) this.branches[handle] = node;
    node.isOwned = source === 0;
    fresh.push(node);
    return node;
  }

  snapshot(top) {
    const { bits } = this;
    const nodes = [top];
    for (const node of nodes) {
      if (node.fields) {
        for (let index = -1, gap = bits.g(0); gap !== 0; gap = bits.g(0)) {
          index += gap;
          node.values[index] = this.value(node.fields[index], nodes);
        }
        continue;
      }
      const hasSlots = node.kind !== "array" || node.item.type === "ref";
      for (let count = bits.g(2), slot = -1; count > 0; count--) {
        if (hasSlots) slot += 1 + signed(bits.g(0));
        const key = node.kind === "map" ? bits.bytes().toString() : undefined;
        node.items.push({ slot, key, value: this.value(node.item, nodes) });
      }
    }
  }

  record(node) {
    const fresh = [];
    const before = node.items?.slice();
    const valueAt = (slot) => this.value(node.item, fresh, before.find((item) => item.slot === slot)?.value);
    for (let op = this.bits.g(1); op !== 0; op = this.bits.g(1)) {
      this.note(`${node.kind ?? "instance"} operation`, op);
      if (node.fields) this.editField(node, op, fresh);
      else if (op === CLEAR) node.items = [];
      else if (node.kind === "array") this.editArray(node, op, valueAt);
      else this.editItem(node, op, valueAt);
    }
    node.items &&= node.items.filter(Boolean);
    for (const child of fresh) this.snapshot(child);
  }

  editField({ fields, values }, op, fresh) {
    const index = this.bits.g(2);
    if (op !== LANE) values[index] = op === ADD ? this.value(fields[index], fresh) : undefined;
  }

  editItem({ kind, items }, op, valueAt) {
    const slot = this.bits.g(4);
    const index = items.findIndex((item) => item.slot === slot);
    need(index < 0 === (op === ADD), "slot");
    if (op === ADD) items.push({ slot, key: kind === "map" && this.bits.bytes().toString(), value: valueAt(slot) });
    else if (op === REMOVE) items.splice(index, 1);
    else items[index] = { ...items[index], value: valueAt(slot) };
  }

  editArray(node, op, valueAt) {
    const { bits } = this;
    const { items } = node;
    const element = () => {
      const slot = node.item.type === "ref" ? bits.g(4) : undefined;
      return { slot, value: valueAt(slot) };
    };
    if (op === REVERSE) items.reverse();
    else if (op === INSERT) items.splice(bits.g(4), 0, element());
    else if (op !== REWRITE) items[bits.g(4)] = op === REMOVE ? undefined : element();
    else {
      node.items = [];
      for (let end = 0; bits.flag(); ) {
        if (bits.flag()) {
          const start = end + signed(bits.g(0));
          end = start + bits.g(2) + 1;
          node.items.push(...items.slice(start, end));
        } else node.items.push(element());
      }
    }
  }

  packet(data) {
    this.bits = new Bits(data.subarray(4));
    const { bits } = this;
    const sequence = data[1] + 256 * data[2];
    const advance = ((sequence - this.newest) << 16) >> 16;
    if (xor(data) !== 0 || advance <= 0) return;
    const tick = this.tick + ((bits.u(6) - (this.tick % 64) + 64) % 64);
    const expected = (this.packetTime ?? 0) + (tick - this.tick) * this.packetStep;
    const isWhole = this.note("whole time", bits.flag());
    const low = bits.u(isWhole ? 32 : 9);
    const time = isWhole ? low : low + 512 * Math.round((expected - low) / 512);
    const [, frame, isLast] = [bits.flag(), bits.g(8), bits.flag()];
    const wantsAck = isLast || this.unacknowledged >= 16 || (this.unacknowledged > 0 && tick !== this.tick);
    this.newest = sequence;
    this.applied = advance < 32 ? this.applied << advance : 0;
    this.unacknowledged++;
    const updates = [];
    const group = () => this.group(tick, frame, updates);
    if (frame >= this.firstFrame && group() && (frame > this.frame || group())) {
      const elapsed = time - this.packetTime;
      if (this.tick > 0 && tick > this.tick && elapsed < 56 * this.packetStep)
        this.packetStep = elapsed / (tick - this.tick);
      this.packetTime = time;
      this.tick = tick;
      this.applied |= 1;
      for (const { entity, lanes } of updates) {
        entity.baselines.set(tick, lanes);
        for (const [index, lane] of lanes.entries()) entity.lanes[index].shown = lane.shown;
      }
      this.copyLanes();
    }
    if (wantsAck) this.acknowledge();
  }

  /** Returns false if the packet does not apply. */
  group(tick, frame, updates) {
    const { bits } = this;
    for (let count = bits.g(2), handle = -1, age = 0; count > 0; count--) {
      handle += bits.g(0) + 1;
      if (this.note("age", bits.flag())) age = bits.g(1);
      const entity = this.byHandle[handle];
      const baseline = age === 0 ? entity?.lanes : entity?.baselines.get(tick - age);
      if (!baseline || entity.setIn > frame) return false;
      const lanes = baseline.map(({ info, number }) => newLane(info, number));
      readDelta(bits, lanes);
      updates.push({ entity, lanes });
    }
    return true;
  }

  acknowledge() {
    const body = Buffer.alloc(10);
    body.writeUInt32LE(this.frame, 0);
    body.writeUInt16LE(this.newest, 4);
    body.writeUInt32LE(this.applied >>> 0, 6);
    this.unacknowledged = 0;
    this.replies.push(message("__interest", body));
  }

  note(what, value) {
    this.met.add(`${what} ${value}`);
    return value;
  }
}

/** As the vectors show a state. */
function plain(value, arrange, depth) {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (typeof value !== "object") return value;
  if (depth === 0) return null;
  if (value.items && value.kind !== "map") {
    const items = value.items.map((item) => plain(item.value, arrange, depth - 1));
    return value.kind === "set" ? arrange(items) : items;
  }
  const entries =
    value.items?.map((item) => [item.key, item.value]) ?? value.fields.map(({ name }, i) => [name, value.values[i]]);
  return Object.fromEntries(
    entries.filter(([, child]) => child !== undefined).map(([key, child]) => [key, plain(child, arrange, depth - 1)]),
  );
}
