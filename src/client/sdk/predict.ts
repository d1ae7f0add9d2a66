import type { SdkObject } from "./classes.js";

/**
 * The SDK's `Predict` smooths each value into the last, so one `undefined` leaves it at NaN for good. That is what the
 * unlisted fields of `everywhere` read out of view. This makes it start afresh when a field has a value again.
 */
export function restartPredictions(prototype: SdkObject): void {
  const { trackWithProfile: track, applySimulation: simulate } = prototype ?? {};
  if (!track || !simulate) return;

  prototype.trackWithProfile = function (this: SdkObject, ...parameters: SdkObject[]): unknown {
    const [instance, field] = parameters;
    const { callbacks } = this;
    let wasEmpty = instance[field] === undefined;
    // Only the listener that it adds here is changed, so the game's own still hear of every value.
    this.callbacks = {
      listen: (_instance: unknown, _field: unknown, take: (value: unknown) => void): unknown =>
        callbacks.listen(instance, field, (value: unknown) => {
          if (wasEmpty && value !== undefined) prototype.trackWithProfile.apply(this, parameters);
          else take(value);
          wasEmpty = value === undefined;
        }),
    };
    try {
      return track.apply(this, parameters);
    } finally {
      this.callbacks = callbacks;
    }
  };

  // Dead reckoning has no listener, and its step may read any field.
  prototype.applySimulation = function (this: SdkObject, simulation: SdkObject, index: number): number {
    if (simulation.smoothed.some(Number.isNaN)) {
      simulation.lastApplyTime = -Infinity;
      simulation.frameVel.fill(0);
    }
    return simulate.call(this, simulation, index);
  };
}

/** The SDK stamps each input with the time that `Predict` draws. In a game that draws with `sample`, that is another. */
export function rewindToDrawnTime(prototype: SdkObject): void {
  const input = prototype?.input;
  if (!input) return;
  prototype.input = function (this: SdkObject, options: unknown): unknown {
    const handle = input.call(this, options);
    const usual = Object.getPrototypeOf(handle)._resolveRenderDelay;
    if (!usual || handle._renderDelayExplicit) return handle;
    handle._resolveRenderDelay = (): number => {
      const drawn = this.serializer?.drawnTime?.();
      // The SDK subtracts this, and half the round trip, from its own idea of the server's time.
      return drawn === undefined ? usual.call(handle) : this.clock.serverNow() - this.clock.smoothedRtt() / 2 - drawn;
    };
    return handle;
  };
}
