import { type ChildProcess, fork } from "node:child_process";
import { on, once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { compile } from "../compile.js";
import { deadlineMs, HOST, type Step } from "./plan.js";

/** The parent's end of a process that takes part in one step. */
export class Worker {
  private readonly child: ChildProcess;
  private readonly messages: AsyncIterator<unknown[]>;
  private readonly exit: Promise<unknown>;
  /** Rejects when the process ends, since none should before it is told to. */
  readonly failure: Promise<never>;

  constructor(file: string, job: Step) {
    this.child = fork(compile(new URL(file, import.meta.url)), [JSON.stringify(job)], {
      execArgv: [],
      serialization: "advanced",
    });
    this.messages = on(this.child, "message");
    this.exit = once(this.child, "exit");
    this.failure = this.exit.then(() => Promise.reject(new Error(`${file} stopped before the step's end.`)));
    this.failure.catch(() => {});
  }

  async next<Message>(): Promise<Message> {
    for (;;) {
      const [message] = (await this.messages.next()).value;
      // Colyseus uses the same channel to talk to process managers.
      if (message.report !== undefined) return message.report;
    }
  }

  signal(): void {
    this.child.send("go");
  }

  async stop(): Promise<void> {
    this.child.kill();
    await this.exit;
  }
}

/** The worker's end. From this call on, the process ends with its parent or at the deadline. */
export function takeJob<Job extends Step>(): Job {
  const job: Job = JSON.parse(process.argv[2]);
  process.once("disconnect", () => process.exit(1));
  setTimeout(() => {
    throw new Error(`The step did not end within ${deadlineMs(job) / 1000} s.`);
  }, deadlineMs(job));
  return job;
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, HOST);
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

export function report(message: unknown): void {
  process.send?.({ report: message });
}

export async function awaitSignal(): Promise<void> {
  await once(process, "message");
}
