/**
 * This folder owns all reading and hooking of schema instances and their change trees, on schema 3, 4 and 5. It takes
 * the game's instances. It gives their values, their logs and opaque `Tree` handles.
 */

import * as schemaModule from "@colyseus/schema";
import type { Tree } from "../../model/handles.js";

/** An object of the host's, whose internals differ between lines. */
// biome-ignore lint/suspicious/noExplicitAny: this is the host boundary
export type HostObject = any;
/** A `Tree` that can be looked into. Other folders get the opaque type. */
export type HostTree = HostObject;
/** One of the game's schema instances or collections. */
export type Instance = HostObject;
/** Where an instance keeps its fields' values. */
export type FieldSource = HostObject;

/** A namespace, because each line lacks some of the others' exports. */
export const schema: HostObject = { ...schemaModule };
const { $changes, $refId, $values } = schema;
export const IS_SCHEMA_5: boolean = $values !== undefined;

export function hostTreeOf(value: unknown): HostTree | undefined {
  return typeof value === "object" && value !== null ? (value as HostObject)[$changes] : undefined;
}

export const treeOf: (value: unknown) => Tree | undefined = hostTreeOf;

export function instanceOf(tree: HostTree): object {
  return tree.ref;
}

/** Pools give a recycled instance a new id, which is how its two lives are told apart. */
export function refIdOf(tree: HostTree): number {
  return $refId === undefined ? tree.refId : tree.ref[$refId];
}

export function readField(instance: HostObject, index: number, name: string): unknown {
  return IS_SCHEMA_5 ? (instance[$values][index] ?? instance[name]) : instance[name];
}

export function pathReader(path: string): (instance: HostObject) => unknown {
  const names = path.split(".");
  return (instance) => {
    let value = instance;
    for (const name of names) value = value?.[name];
    return value;
  };
}

export function fieldSourceOf(instance: Instance): FieldSource {
  return IS_SCHEMA_5 ? instance[$values] : instance;
}

/** Quicker than `readField`, and undefined for a field whose accessor the game has replaced. */
export function readSource(source: FieldSource, index: number, name: string): unknown {
  if (IS_SCHEMA_5) return source[index];
  try {
    return source[name];
  } catch {
    // The slower read reports it.
    return undefined;
  }
}

/** Loads the source into the CPU's cache, and returns 0 or 1. */
export function touchSource(source: FieldSource | undefined, index = 0): number {
  return +(source !== undefined && (IS_SCHEMA_5 ? source[index] : source[$changes]) === undefined);
}

export function isAttached(tree: HostTree): boolean {
  return !!tree.root;
}

/** Schema 3 and 4 lose a key whose falsy value is deleted and set again in one patch, and never report its deletion. */
export function keepRestoredKeys(map: HostObject): void {
  if (IS_SCHEMA_5) return;
  for (const index in map.deletedItems)
    if (map.$items.has(map.$indexes.get(Number(index)))) delete map.deletedItems[index];
}

/** The contents of a map, by key, or of a set, collection or stream, by position. */
export function itemsOf(collection: HostObject): ReadonlyMap<string | number, unknown> {
  return collection.$items;
}

export function elementsOf(array: HostObject): readonly unknown[] {
  return array.items;
}

export function collectionKindOf(collection: HostObject): "map" | "array" | "other" {
  return !collection.$items ? "array" : collection.set ? "map" : "other";
}

export function isStream(tree: HostTree): boolean {
  return !!tree.isStreamCollection;
}

/** Streams bypass the change queue. This differs after every add and every removal. */
export function streamState(stream: HostObject): string {
  return `${stream.$items.size}/${stream.$nextPosition ?? stream.journal?.nextIndex ?? stream.$refId}`;
}

/** Up to this length, a loop is quicker than a call into Node. */
const MAX_SHORT_TEXT = 32;

/** UTF-8, one byte in each character. */
export function toBytes(text: string): string {
  let allBits = text.length > MAX_SHORT_TEXT ? 0x80 : 0;
  for (let i = 0; i < text.length && allBits < 0x80; i++) allBits |= text.charCodeAt(i);
  return allBits < 0x80 || Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString("latin1");
}

export function fromBytes(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString();
}

/** By name: the encoders of the game's own types, each from the copy of the package that it was registered with. */
export const customEncoders = new Map<string, HostObject>();

let customScratch = Buffer.alloc(256);

/** The bytes that a user's own type encodes a value to. */
export function encodeCustom(type: string, value: unknown): string {
  for (;;) {
    const cursor = { offset: 0 };
    customEncoders.get(type)(customScratch, value, cursor);
    if (cursor.offset <= customScratch.length) return customScratch.toString("latin1", 0, cursor.offset);
    customScratch = Buffer.alloc(cursor.offset * 2);
  }
}
