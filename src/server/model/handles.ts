/** Objects of Colyseus that the model holds and passes on. Only the host's files can look into them. */
declare const kind: unique symbol;

/** The host's change record for one instance or collection. */
export interface Tree {
  readonly [kind]: "tree";
}

/** A `StateView`. */
export interface View {
  readonly [kind]: "view";
}

/** The tag of a `@view()` field that names none. */
export const DEFAULT_TAG = -1;
