/** Why a client has an entity or does not. From `NoLineOfSight` on, a lower one has got further down the rules. */
export enum Verdict {
  Followed,
  Pinned,
  SeeAll,
  /** By an entity that the client knows. */
  Required,
  InRange,
  /** It stays in view until its time or the next scan is up. */
  Lingering,
  /** Out of view, and kept by `everywhere` or by `remember`. */
  Far,
  Remembered,
  /** It enters only together with an entity that requires it. */
  Accompanying,
  /** The filters' verdicts. A known entity lingers after those before `NotVisible`, which are the same for a whole group. */
  NoLineOfSight,
  OutsideFieldOfView,
  NotVisible,
  OutOfRange,
  OtherLayer,
  NoFocus,
  NoPosition,
  NotGranted,
  NotAnEntity,
}
