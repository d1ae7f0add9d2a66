/** Simulated latency. Nothing overtakes, also when the delay changes, because each patch builds on the last. */
export class Latency {
  milliseconds = 0;
  private readonly waiting: (() => void)[] = [];

  get isActive(): boolean {
    return this.milliseconds > 0 || this.waiting.length > 0;
  }

  delay(action: () => void): void {
    this.waiting.push(action);
    setTimeout(() => this.waiting.shift()?.(), this.milliseconds);
  }

  releaseAll(): void {
    for (const action of this.waiting.splice(0)) action();
  }
}
