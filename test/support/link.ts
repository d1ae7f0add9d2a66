/** A link for a TestClient. Reliable channels keep their order; datagrams are lost, delayed and repeated. */
export class FaultyLink {
  loss = 0;
  maxDelay = 0;
  #now = 0;
  #queue = [];
  #lastDue = { reliable: 0, toServer: 0 };

  constructor(private random) {}

  carry = (deliver, channel) => {
    const due = () => this.#now + this.random.int(this.maxDelay + 1);
    if (channel !== "datagram") {
      this.#lastDue[channel] = Math.max(this.#lastDue[channel], due());
      this.#queue.push({ at: this.#lastDue[channel], deliver });
      return;
    }
    if (!this.random.chance(this.loss)) this.#queue.push({ at: due(), deliver });
    if (this.random.chance(this.loss / 2)) this.#queue.push({ at: due(), deliver });
  };

  /** Delivers what is due, then moves on by one patch. Returns whether anything was due. */
  step() {
    const nextDue = () => this.#queue.findIndex(({ at }) => at <= this.#now);
    const hasDue = nextDue() >= 0;
    for (let index = nextDue(); index >= 0; index = nextDue()) this.#queue.splice(index, 1)[0].deliver();
    this.#now++;
    return hasDue;
  }
}
