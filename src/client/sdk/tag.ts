/**
 * Attaches a value to instances. Unlike a WeakMap, it also answers for a proxy of one, as Vue makes.
 * The value hides behind a function, which such proxies hand over as it is.
 * Each tag gives instances a new shape, and many shapes slow the stock decoder down, so rooms share theirs if they can.
 */
export class Tag<T> {
  private readonly key = Symbol();

  get(instance: object): T | undefined {
    return (instance as Record<symbol, (() => T) | undefined> | undefined)?.[this.key]?.();
  }

  set(instance: object, value: T): void {
    Object.defineProperty(instance, this.key, { value: () => value, configurable: true });
  }
}
