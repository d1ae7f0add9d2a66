import { registerInterest, type Sdk } from "../client/index.js";
import { Code } from "../protocol/constants.js";
import { type InterestClient, JOINED, JOINING, joinFrame } from "./colyseus/room/room.js";
import type { HostObject } from "./colyseus/schema/instances.js";
import { type InterestOptions, InterestSerializer } from "./index.js";
import { failure, show } from "./model/report.js";
import type { PathIn } from "./options/types.js";

const PATCH_MS = 50;

export interface TestRoomOptions<State, Path extends PathIn<State> = PathIn<State>, Data = HostObject>
  extends InterestOptions<State, Path, Data> {
  /** The module object of `@colyseus/sdk` or `colyseus.js`. */
  sdk: Sdk;
  state: State;
  /** Sends frames as a room does that called `defineInput()`. Needs the 0.18 SDK. */
  timed?: boolean;
}

export interface JoinOptions<State> {
  /** Runs before the full state is made, as a room's `onJoin` does. */
  onJoin?(client: TestClient<State>): void;
  /** Decodes into the game's own classes. */
  rootClass?: new () => State;
  /** `"schema"` joins as a client that has not called `registerInterest`. Default: the compact wire, if the room has it. */
  wire?: "compact" | "schema";
}

/** Both ends of a connection: the server's `client`, and the SDK's `room`. */
export interface TestClient<State = HostObject> {
  readonly sessionId: string;
  /** What the server sees: pass it to `interest.viewer`, or set its `view`. A reconnection replaces it. */
  readonly client: InterestClient;
  /** A real SDK `Room`, for callbacks, `onMessage` and `interestOf`. */
  readonly room: HostObject;
  /** The decoded state. */
  readonly state: State;
  /** Every frame and packet that the server sent since the last patch began. */
  readonly frames: readonly Uint8Array[];
  /** Stands between the two ends. Replace it to drop, delay or repeat what passes. */
  link(deliver: () => void, channel: "reliable" | "datagram" | "toServer"): void;
  /** What the server takes for the socket's backlog. */
  bufferedAmount: number;
  /** Closes the connection, and leaves the session open for `reconnect`. */
  drop(): void;
  /** An automatic reconnection keeps the SDK's room and state. A manual one starts with new ones. */
  reconnect(kind?: "automatic" | "manual"): void;
  leave(): void;
}

/** The members of a Colyseus room that the serializer uses. */
interface Host {
  clients: InterestClient[];
  patchRate: number;
  setSerializer(): void;
  _events: { on(event: string, listener: (client: InterestClient) => void): void };
  _onMessage(client: InterestClient, bytes: Uint8Array): void;
}

/** A room without sockets or timers, for tests. Frames go through the real SDK, at once. */
export class TestRoom<State = HostObject, Path extends PathIn<State> = PathIn<State>, Data = HostObject> {
  readonly interest: InterestSerializer<State, Path, Data>;
  private readonly sdk: HostObject;
  private readonly timed: boolean;
  private readonly connections = new Set<Connection<State>>();
  private readonly leaveListeners: ((client: InterestClient) => void)[] = [];
  private readonly host: Host = {
    clients: [],
    patchRate: PATCH_MS,
    setSerializer() {},
    _events: { on: (event, listener) => event === "leave" && this.leaveListeners.push(listener) },
    _onMessage() {},
  };
  private now = 0;

  constructor({ sdk, state, timed = false, ...options }: TestRoomOptions<State, Path, Data>) {
    this.interest = new InterestSerializer<State, Path, Data>(options).attach(this.host);
    this.interest.reset(state);
    this.sdk = sdk;
    this.timed = timed;
    if (options.wire !== "schema") registerInterest(sdk);
  }

  get state(): State {
    return this.interest.state as State;
  }

  set state(state: State) {
    this.interest.reset(state);
  }

  join(sessionId: string, options: JoinOptions<State> = {}): TestClient<State> {
    const { wire } = options;
    if (wire !== undefined && wire !== "compact" && wire !== "schema") {
      throw failure(`join() got the wire ${show(wire)}. Pass "compact" or "schema".`);
    }
    const connection: Connection<State> = new Connection(sessionId, {
      host: this.host,
      newRoom: () => this.newRoom(wire, options.rootClass),
      joinFrame: (withHandshake) => joinFrame(this.interest.id, withHandshake ? this.interest.handshake() : undefined),
      fullState: (client) => this.interest.getFullState(client, this.timing),
      leave: () => {
        this.connections.delete(connection);
        for (const listener of this.leaveListeners) listener(connection.client);
      },
    });
    this.connections.add(connection);
    connection.connect(true, options.onJoin);
    return connection;
  }

  patch(count = 1): void {
    for (let i = 0; i < count; i++) {
      this.now += PATCH_MS;
      for (const connection of this.connections) connection.frames = [];
      this.interest.applyPatches(this.host.clients, this.state, this.timing);
    }
  }

  /** The SDK has one decoder for all of a process's rooms, so each is given its own here. */
  private newRoom(wire: JoinOptions<State>["wire"], rootClass: unknown): HostObject {
    const { sdk } = this;
    const room = new sdk.Room("test", rootClass);
    if (!wire) return room;
    const { state, decoder } = room.serializer ?? {};
    const Decoder = wire === "schema" ? sdk.SchemaSerializer : registerInterest(sdk);
    room.serializer = Object.assign(new Decoder(), { state, decoder });
    return room;
  }

  private get timing(): { sNow: number } | undefined {
    return this.timed ? { sNow: this.now } : undefined;
  }
}

interface Server {
  host: Host;
  newRoom(): HostObject;
  joinFrame(withHandshake: boolean): Uint8Array;
  fullState(client: InterestClient): Uint8Array;
  leave(): void;
}

/** A test must not pass over an error that only the SDK's default listener would print. */
function throwUnheardErrors(room: HostObject): void {
  const { onError } = room;
  let listeners = 0;
  onError.clear();
  room.onError = Object.assign((listener: unknown): unknown => {
    listeners++;
    return onError(listener);
  }, onError);
  onError((_code: number, message: string) => {
    if (listeners === 0) throw new Error(message);
  });
}

class Connection<State> implements TestClient<State> {
  client!: InterestClient;
  room: HostObject;
  frames: Uint8Array[] = [];
  bufferedAmount = 0;
  /** How the SDK's room confirms its join. */
  private confirmation!: Uint8Array;

  constructor(
    readonly sessionId: string,
    private readonly server: Server,
  ) {}

  get state(): State {
    return this.room.state;
  }

  link(deliver: () => void, _channel: string): void {
    deliver();
  }

  connect(isNewRoom: boolean, onJoin?: (client: TestClient<State>) => void): void {
    const { server, sessionId } = this;
    const room = isNewRoom ? server.newRoom() : this.room;
    if (isNewRoom) throwUnheardErrors(room);
    const isOpen = (): boolean => server.host.clients.includes(client);
    const receive = (data: Uint8Array, channel: string): void => {
      this.frames.push(data);
      this.link(() => isOpen() && room.onMessageCallback({ data }), channel);
    };
    const client: InterestClient & { ref: object; leave(code?: number, reason?: string): void } = {
      sessionId,
      state: JOINING,
      view: this.client?.view,
      ref: this,
      raw: (data) => receive(data, "reliable"),
      rawUnreliable: (data) => receive(data, "datagram"),
      leave: (code, reason) => {
        this.drop();
        if (client.state === JOINING && code) room.onLeave.invoke(code, reason);
      },
    };
    const send = (data: Uint8Array): void => {
      const bytes = Buffer.from(data);
      if (bytes[0] === Code.Join) this.confirmation = bytes;
      else this.link(() => isOpen() && server.host._onMessage(client, bytes), "toServer");
    };
    this.client = client;
    this.room = room;
    this.frames = [];
    room.sessionId = sessionId;
    room.connection = { isOpen: true, send, sendUnreliable: send, close: client.leave };
    server.host.clients.push(client);
    // The 0.16 SDK has no way to skip the handshake, and the later ones skip it whenever they have a state.
    const hasState = room.serializer?.decoder !== undefined;
    if (isNewRoom) room.onMessageCallback({ data: server.joinFrame(!hasState) });
    else this.confirmation = room.serializer.confirmJoin?.(room, Uint8Array.of(Code.Join)) ?? this.confirmation;
    onJoin?.(this);
    server.host._onMessage(client, this.confirmation);
    if (!isOpen()) return;
    client.state = JOINED;
    client.raw(server.fullState(client));
  }

  drop(): void {
    const { host } = this.server;
    host.clients = host.clients.filter((client) => client !== this.client);
  }

  reconnect(kind: "automatic" | "manual" = "automatic"): void {
    if (kind !== "automatic" && kind !== "manual") {
      throw failure(`reconnect() got ${show(kind)}. Pass "automatic" or "manual".`);
    }
    this.drop();
    this.connect(kind === "manual");
  }

  leave(): void {
    this.drop();
    this.server.leave();
  }
}
