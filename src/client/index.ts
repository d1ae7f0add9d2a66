/**
 * This folder owns the decoder of the compact wire. It takes frames from the SDK's room. It gives stock bytes to the
 * SDK's own decoder, lanes to its instances, and `interestOf`.
 */

import { ACK_TYPE, NAME } from "../protocol/constants.js";
import type { NumericField } from "./drawing/fields.js";
import { isDrawn, isInView, sample, sampleRotation, velocity } from "./drawing/figure.js";
import { createHealer } from "./healing.js";
import { fireAll, guarded } from "./sdk/callbacks.js";
import { DecodeError, type SdkObject } from "./sdk/classes.js";
import { isCompact, isInState, Negotiation } from "./sdk/negotiation.js";
import { restartPredictions, rewindToDrawnTime } from "./sdk/predict.js";
import { sendBytes, superviseRooms } from "./sdk/rooms.js";
import { checkHandshake, leftView, Transcoder } from "./transcoder.js";

export { followWorld } from "./world/follow.js";
export type { NumericField };

interface Cursor {
  offset: number;
}

/** A serializer as the Colyseus SDK expects one. It reads rooms with the stock serializer too. */
export interface InterestDecoder<State = SdkObject> {
  state: State;
  /** The stock Decoder that callbacks attach to. */
  decoder: SdkObject;
  handshake(bytes: Uint8Array, it?: Cursor): void;
  setState(bytes: Uint8Array, it?: Cursor): void;
  patch(bytes: Uint8Array, it?: Cursor): unknown;
  getState(): State;
  teardown(): void;
}

export type InterestDecoderClass = new <State = SdkObject>() => InterestDecoder<State>;

/** The module object of `@colyseus/sdk` or `colyseus.js`. */
export interface Sdk {
  SchemaSerializer: new () => object;
  registerSerializer(id: string, serializer: unknown): void;
}

/** What a client can know about its view, beyond the state. */
export interface Interest {
  /** The radius within which entities become known. It grows after a join or a teleport. */
  readonly radius: number;
  /** Inside `onRemove`: whether the entity went out of view or out of the world. */
  removalReason(entity: object): "left" | "deleted";
  /** Whether the last expansion has delivered everything. */
  readonly settled: boolean;
  /** Fires each time one has, and once soon if the view has settled already. Returns a function that removes it. */
  onSettled(callback: () => void): () => void;
  /** False for an entity that only `everywhere` or `remember` keeps in the state, and for one that is not in it. */
  inView(entity: object): boolean;
  /** Fires when such an entity leaves view or returns, after the state's callbacks. Returns a function that removes it. */
  onViewChange(callback: (entity: SdkObject, inView: boolean) => void): () => void;
  /** A numeric field, or a path to one, on the server's timeline. `now` is the frame's time, from `performance.now()`. */
  sample<Entity extends object, Field extends string>(
    entity: Entity,
    field: NumericField<Entity, Field>,
    now?: number,
  ): number;
  /** The same for a unit quaternion, from the fields that hold its x, y, z and w. */
  sampleRotation<Entity extends object, Field extends string>(
    entity: Entity,
    fields: readonly NumericField<Entity, Field>[],
    now?: number,
  ): { x: number; y: number; z: number; w: number };
  /** The same in units per second, in the order of the `position` option. */
  velocity(entity: object, now?: number): { x: number; y: number; z?: number };
  /** Whether the timeline is between the entity's entry and its removal. */
  isDrawn(entity: object, now?: number): boolean;
  /** How far the timeline is behind the frames that arrive, in ms. Set it to fix it, and to `undefined` to let it adapt. */
  get delay(): number;
  set delay(ms: number | undefined);
}

const decoderClasses = new WeakMap<object, InterestDecoderClass>();

function createDecoderClass(StockSerializer: SdkObject): InterestDecoderClass {
  const stock: InterestDecoder = StockSerializer.prototype;

  class Decoder {
    declare decoder: SdkObject;
    readonly transcoder = new Transcoder(this);
    readonly negotiation = new Negotiation();
    private hasHandshake = false;
    private interest?: Interest;
    /** Only functions are reached from the room, since another copy of this package may have other names for fields. */
    readonly heal = createHealer(this.transcoder);
    /** Bound, because `interestOf` may reach it through a reactive proxy of the room. */
    readonly interestOf = (room: object): Interest | undefined => {
      if (!this.negotiation.require()) return undefined;
      this.interest ??= createInterest(room, this.transcoder, this.negotiation);
      return this.interest;
    };

    constructor() {
      Object.assign(this, new StockSerializer());
    }

    confirmJoin(room: SdkObject, confirmation: Uint8Array): Uint8Array {
      return this.negotiation.confirm(room, confirmation, this.transcoder.frames?.frame);
    }

    drawnTime(): number | undefined {
      return this.transcoder.motion?.drawnTime();
    }

    handshake(bytes: Uint8Array, it: Cursor = { offset: 0 }): void {
      this.hasHandshake = true;
      if (isCompact(bytes, it.offset)) {
        this.negotiation.isCompact = true;
        it.offset = checkHandshake(bytes, it.offset);
      }
      stock.handshake.call(this, bytes, it);
    }

    setState(bytes: Uint8Array, it: Cursor = { offset: 0 }): void {
      const { negotiation, transcoder } = this;
      transcoder.frames = undefined;
      negotiation.noteFullState(isCompact(bytes, it.offset));
      if (negotiation.isCompact) transcoder.fullState(bytes, it.offset);
      else {
        stock.setState.call(this, bytes, it);
        if (!transcoder.settled) {
          transcoder.settled = true;
          fireAll(transcoder.onSettled);
        }
      }
      it.offset = bytes.length;
    }

    patch(bytes: Uint8Array, it: Cursor = { offset: 0 }): unknown {
      const { isCompact, isJoining } = this.negotiation;
      // A room with a state sends that first, so a patch in its place shows that it was lost.
      if (!(isCompact ?? (isJoining && this.hasHandshake))) return stock.patch.call(this, bytes, it);
      const { offset } = it;
      it.offset = bytes.length;
      return this.transcoder.patch(bytes, offset);
    }
  }
  // The SDK checks for its own class. `extends` would not do: an ES5 build cannot call a native constructor.
  Object.setPrototypeOf(Decoder.prototype, stock);
  return Decoder as unknown as InterestDecoderClass;
}

/** Gets this client the compact wire from rooms that use `InterestSerializer`. Call it once, before joining. */
export function registerInterest(sdk: Sdk): InterestDecoderClass {
  if (typeof sdk?.registerSerializer !== "function" || typeof sdk.SchemaSerializer !== "function") {
    throw new DecodeError('registerInterest() needs the whole SDK module: import * as Colyseus from "@colyseus/sdk".');
  }
  const { SchemaSerializer, Room, Predict } = sdk as SdkObject;
  let decoderClass = decoderClasses.get(SchemaSerializer);
  if (!decoderClass) {
    superviseRooms(Room?.prototype);
    rewindToDrawnTime(Room?.prototype);
    restartPredictions(Predict?.prototype);
    decoderClass = createDecoderClass(SchemaSerializer);
    decoderClasses.set(SchemaSerializer, decoderClass);
  }
  sdk.registerSerializer(NAME, decoderClass);
  // Rooms name the stock serializer, so that any client can join them.
  sdk.registerSerializer("schema", decoderClass);
  return decoderClass;
}

/** Adds what stock Colyseus cannot tell about a room. Calling it also lets the client acknowledge datagrams. */
export function interestOf(room: object): Interest {
  const { serializer, serializerId } = (room ?? {}) as SdkObject;
  const interest = serializerId !== "none" && serializer?.interestOf?.(room);
  if (!interest) {
    throw new DecodeError(
      "interestOf() needs a joined room on the compact wire. Call registerInterest() before joining, " +
        'and give the room wire: "compact" or "auto".',
    );
  }
  return interest;
}

function createInterest(room: SdkObject, transcoder: Transcoder, negotiation: Negotiation): Interest {
  const { host } = transcoder;
  const isStock = (): boolean => negotiation.isCompact === false;
  const motion = transcoder.startDrawing(room);
  transcoder.sendAck = (ack) => sendBytes(room, ACK_TYPE, ack);
  transcoder.greet();
  return {
    get radius(): number {
      return isStock() ? Infinity : transcoder.radius;
    },
    removalReason: (entity) => (isStock() || leftView.get(entity) ? "left" : "deleted"),
    get settled(): boolean {
      return transcoder.settled;
    },
    onSettled(callback) {
      const { onSettled } = transcoder;
      let hasFired = false;
      const fire = guarded(() => {
        hasFired = true;
        callback();
      });
      onSettled.add(fire);
      // Not at once, since the callback may need the function that this returns.
      Promise.resolve().then(() => transcoder.settled && !hasFired && onSettled.has(fire) && fire());
      return () => void onSettled.delete(fire);
    },
    inView: (entity) => (isStock() ? isInState(host.decoder, entity) : isInView(entity)),
    onViewChange(callback) {
      const { onViewChange } = transcoder;
      onViewChange.add(callback);
      return () => void onViewChange.delete(callback);
    },
    sample,
    sampleRotation,
    velocity,
    isDrawn: (entity, now) => (isStock() ? isInState(host.decoder, entity) : isDrawn(entity, now)),
    get delay(): number {
      return motion.getDelay();
    },
    set delay(ms: number | undefined) {
      motion.setDelay(ms);
    },
  };
}
