import type { RoomList, RoomRow } from "../protocol.js";
import { byId, element, setList, setOptions, setText } from "./dom.js";
import { ask, type Failure, repeat } from "./server.js";
import { count, number, sentences } from "./words.js";

const PAUSE_MS = 2000;
const MAX_OFFERS = 5;
const MAX_LABEL_METADATA = 60;
/** The room is gone, cannot be shown, or does not answer. Another may do. */
const ROOM_STATUSES = [404, 409, 504];
const NO_ROOMS: RoomList = { total: 0, rooms: [] };

function labelOf({ name, roomId, metadata, clients, zone }: RoomRow): string {
  const short = metadata.length > MAX_LABEL_METADATA ? `${metadata.slice(0, MAX_LABEL_METADATA)}…` : metadata;
  return [
    zone === undefined ? `${name} ${roomId}` : `${name}, zone ${zone} · ${roomId}`,
    short,
    count(clients, "client"),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The menu of rooms, and the banner that says why none is shown. */
export class RoomChooser {
  private readonly menu = byId<HTMLSelectElement>("room");
  private roomId = "";
  /** Undefined while there is no current list. */
  private list: RoomList | undefined;
  /** Outlasts the room, to find the one that is most like it. */
  private lastRow: RoomRow | undefined;
  private failure: Failure | undefined;
  private readonly refresh = repeat(
    () => this.load(),
    () => PAUSE_MS,
  );

  constructor(private readonly open: (roomId: string) => void) {
    this.menu.onchange = () => this.menu.value && open(this.menu.value);
  }

  choose(roomId: string): void {
    this.roomId = roomId;
    this.failure = undefined;
    this.show();
  }

  /** Takes the outcome of each question about the room. */
  report(failure: Failure | undefined): void {
    if (failure?.message === this.failure?.message) return;
    this.failure = failure;
    // Whatever went wrong, the list is as old as the rest.
    if (failure) this.list = undefined;
    this.show();
    this.refresh();
  }

  private async load(): Promise<void> {
    try {
      this.list = await ask<RoomList>("rooms");
      if (!this.roomId) this.failure = undefined;
      if (!this.roomId && this.list.total > 0) this.open(this.list.rooms[0].roomId);
    } catch (error) {
      this.list = undefined;
      if (!this.roomId) this.failure = error as Failure;
    }
    this.show();
  }

  private show(): void {
    const { roomId } = this;
    const { rooms, total } = this.list ?? NO_ROOMS;
    const row = rooms.find((room) => room.roomId === roomId);
    this.lastRow = row ?? this.lastRow;
    const options = rooms
      .map((room): [string, string] => [room.roomId, labelOf(room)])
      .sort((a, b) => a[1].localeCompare(b[1], "en", { numeric: true }));
    if (roomId && !row) options.push([roomId, roomId]);
    if (total > rooms.length) options.push(["", `and ${number(total - rooms.length)} emptier rooms`]);
    setOptions(this.menu, options, roomId);
    setText(byId("metadata"), row ? [`process ${row.processId}`, row.metadata].filter(Boolean).join(" · ") : "");
    this.showBanner(rooms.filter((room) => room !== row));
  }

  private showBanner(others: RoomRow[]): void {
    const { failure, lastRow } = this;
    const wantsRoom = !!this.list && (failure ? ROOM_STATUSES.includes(failure.status) : !this.roomId);
    const likeness = ({ name, metadata, zone }: RoomRow): number =>
      name === lastRow?.name ? 1 + Number(metadata === lastRow.metadata && zone === lastRow.zone) : 0;
    const offers = wantsRoom ? others.sort((a, b) => likeness(b) - likeness(a)).slice(0, MAX_OFFERS) : [];
    const text = sentences(
      failure?.message ?? false,
      wantsRoom && offers.length === 0 && `No ${failure ? "other " : ""}room is open. The next one will show here.`,
    );
    setText(byId("problem"), text);
    setList(
      byId("offers"),
      offers,
      ({ roomId }) => roomId,
      ({ roomId }) => Object.assign(element("button", ""), { onclick: () => this.open(roomId) }),
      (button, room) => setText(button, `Open ${labelOf(room)}`),
    );
    byId("banner").hidden = text === "";
  }
}
