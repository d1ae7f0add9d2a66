/** The compiler's view of which fields can be drawn. */

type Depth = [never, 0, 1, 2];
type Collection = { forEach(...parameters: never[]): unknown };

type Paths<Holder, Left extends number> = {
  [Key in keyof Holder & string]-?: Key extends `~${string}` | `$${string}`
    ? never
    : NonNullable<Holder[Key]> extends number
      ? Key
      : unknown extends Holder[Key]
        ? Key | `${Key}.${string}`
        : NonNullable<Holder[Key]> extends Collection | ((...parameters: never[]) => unknown)
          ? never
          : NonNullable<Holder[Key]> extends object
            ? Left extends 0
              ? `${Key}.${string}`
              : `${Key}.${Paths<NonNullable<Holder[Key]>, Depth[Left]>}`
            : never;
}[keyof Holder & string];

type PathsOf<Entity> = unknown extends Entity
  ? string
  : Entity extends unknown
    ? [keyof Entity] extends [never]
      ? string
      : Paths<Entity, 3>
    : never;

/** The name of a number of the entity, or a dotted path to one. Any string if either's type is not known. */
export type NumericField<Entity, Field extends string = never> =
  PathsOf<Entity> | (string extends Field ? Field : never);
