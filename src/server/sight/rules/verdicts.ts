/** Why a client has an entity or does not. Of those that several viewpoints give, the lowest counts. */
export enum Verdict {
  Followed,
  Pinned,
  SeeAll,
  /** By an entity that the client knows. */
  Required,
  InRange,
  /** It stays in view until its time or the next scan is up. */
  Lingering,
  /** Out of view, and kept by `everywhere`, or as last seen: by `remember`, or while it lingers behind a wall. */
  Far,
  Remembered,
  /** It enters only together with an entity that requires it. */
  Accompanying,
  /** The filters' verdicts. A known entity lingers after those before `NotVisible`, and a wall stops its values. */
  OutsideFieldOfView,
  NoLineOfSight,
  NotVisible,
  /** Nothing hides it, but nearer ones fill its collection's `limit`. */
  OverLimit,
  OutOfRange,
  OtherLayer,
  NoFocus,
  NoPosition,
  NotGranted,
  NotAnEntity,
}
