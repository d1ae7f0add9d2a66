import { type ChildProcess, fork } from "node:child_process";
import { compile } from "./compile.js";
import type { Run } from "./contender.js";
import type { Reply, Requests } from "./worker.js";

const HEAP_MB = 4096;
const KEPT_OUTPUT = 8000;

export interface Launch {
  line: string;
  /** For one request. */
  timeoutSeconds: number;
}

/** Why a job has no result. */
export class Failure {
  constructor(readonly reason: string) {}
}

/** The parent's end of a worker. A worker that throws, dies or overruns is stopped, and answers with a Failure. */
export class Child {
  private readonly process: ChildProcess;
  private readonly exit: Promise<Failure>;
  private failure: Failure | undefined = undefined;
  private output = "";

  constructor(
    private readonly label: string,
    private readonly launch: Launch,
    { heapMb = HEAP_MB, commit }: Pick<Run, "heapMb" | "commit"> = {},
  ) {
    this.process = fork(compile(new URL("worker.ts", import.meta.url), launch.line, commit), {
      execArgv: ["--expose-gc", `--max-old-space-size=${heapMb}`],
      env: { ...process.env, COLYSEUS_LINE: launch.line },
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.process.stderr?.on("data", (text) => {
      this.output = (this.output + text).slice(-KEPT_OUTPUT);
    });
    this.exit = new Promise((resolve) => {
      this.process.on("error", ({ message }) => resolve(new Failure(message)));
      this.process.on("close", (code, signal) => {
        const isOutOfMemory = this.output.includes("out of memory");
        resolve(new Failure(isOutOfMemory ? `out of memory in ${heapMb} MB` : `it ended with ${signal ?? code}`));
      });
    });
  }

  async ask<Name extends keyof Requests>(
    name: Name,
    ...parameters: Parameters<Requests[Name]>
  ): Promise<ReturnType<Requests[Name]> | Failure> {
    if (this.failure) return this.failure;
    const { timeoutSeconds } = this.launch;
    let timer: NodeJS.Timeout | undefined;
    const answer = await new Promise((resolve) => {
      timer = setTimeout(() => resolve(new Failure(`no answer in ${timeoutSeconds} s`)), timeoutSeconds * 1000);
      this.exit.then(resolve);
      this.process.on("message", ({ isReply, value, error }: Reply) => {
        if (isReply) resolve(error === undefined ? value : new Failure(error));
      });
      // If the channel has closed, `exit` says why.
      this.process.send([name, ...parameters], () => {});
    });
    clearTimeout(timer);
    this.process.removeAllListeners("message");
    if (answer instanceof Failure) {
      this.failure = answer;
      await this.stop();
      const details = answer.reason.startsWith("out of memory") ? "" : this.output;
      console.error(`\n${this.label} failed: ${answer.reason}\n${details}`);
    }
    return answer as ReturnType<Requests[Name]> | Failure;
  }

  async stop(): Promise<void> {
    this.process.kill("SIGKILL");
    await this.exit;
  }
}

/** Says what is running, and then how long it took. */
export async function announce<Result>(label: string, work: () => Promise<Result>): Promise<Result> {
  const start = Date.now();
  process.stderr.write(`${label} ... `);
  const result = await work();
  process.stderr.write(`${((Date.now() - start) / 1000).toFixed(0)} s\n`);
  return result;
}

/** One request to a new process. */
export function askOnce<Name extends keyof Requests>(
  label: string,
  launch: Launch,
  name: Name,
  ...parameters: Parameters<Requests[Name]>
): Promise<ReturnType<Requests[Name]> | Failure> {
  return announce(label, async () => {
    const child = new Child(label, launch);
    const answer = await child.ask(name, ...parameters);
    await child.stop();
    return answer;
  });
}
