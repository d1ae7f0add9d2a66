/** Why a client knows an entity or does not. Past `Waiting`, a lower one has got further down the rules. */
export enum Verdict {
  Followed,
  Pinned,
  SeeAll,
  Required,
  InRange,
  /** The last one that the client knows. */
  Lingering,
  /** Unknown, and free to enter. */
  Waiting,
  NoLineOfSight,
  OutsideFieldOfView,
  NotVisible,
  OutOfRange,
  OtherLayer,
  NoFocus,
  NoPosition,
  NotInView,
  NotAnEntity,
}
