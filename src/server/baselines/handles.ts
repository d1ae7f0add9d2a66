/** The small numbers by which one client's frames name its branches, apart from the entities of its known list. */
export class Handles {
  private readonly free: number[] = [];
  private count = 0;

  take(): number {
    return this.free.pop() ?? this.count++;
  }

  give(handle: number): void {
    this.free.push(handle);
  }
}
