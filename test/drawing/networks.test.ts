import assert from "node:assert/strict";
import { NETWORKS } from "../../bench/drawing/links.js";
import { runner, wanderer } from "../../bench/drawing/paths.js";
import { score } from "../../bench/drawing/score.js";
import { play } from "../../bench/drawing/session.js";
import { LINE } from "../support/schemas.js";
import { TIERS } from "./stage.js";

describe("drawing over a network", () => {
  const near = { paths: [runner(10)], network: NETWORKS.jitter, seconds: 12 };
  const scenes = {
    "100 ms of jitter": [near, 50],
    "a tier of 4": [{ ...near, paths: [runner(40)], options: { tiers: TIERS } }, 200],
    "the near tier beside a far one": [{ ...near, paths: [runner(10), runner(40)], options: { tiers: TIERS } }, 50],
    "30 frames a second": [{ ...near, framesPerSecond: 30 }, 50],
    "10 patches a second": [{ ...near, patchMs: 100 }, 100],
    "a game that moves things in every second patch": [{ ...near, tickMs: 100 }, 100],
    "a fast clock": [{ ...near, drift: 0.01 }, 50],
    "a slow clock": [{ ...near, drift: -0.01 }, 50],
    "stops and starts": [{ ...near, paths: [wanderer(10, 1)] }, 50],
    ...(LINE === "0.18" && {
      "reordered datagrams": [{ ...near, network: { ...NETWORKS.jitter, loss: 0 } }, 50],
      "lost datagrams": [{ ...near, network: NETWORKS.datagrams, seconds: 60 }, 150],
    }),
  };
  for (const [title, [scene, updateMs]] of Object.entries(scenes)) {
    it(`is even and prompt with ${title}`, () => {
      const { frames, longestDelay } = play(scene);
      const found = score(scene.paths.slice(0, 1), frames);
      const isPrompt = found.lag <= longestDelay + updateMs + 30;
      assert.ok(found.still < 0.005 && found.deviation < 0.05 && found.error < 0.02 && isPrompt, JSON.stringify(found));
    });
  }

  it("keeps a crowd moving under a budget", () => {
    const paths = Array.from({ length: 24 }, (_, index) => runner(5 + 2 * index, index));
    const { frames, updates } = play({ ...near, paths, seconds: 8, options: { bytesPerTick: 24, radius: 60 } });
    const found = score(paths, frames);
    assert.ok(updates.at(-1).length < 60, "the budget does not bind");
    assert.ok(found.still < 0.02 && found.error < 0.2, JSON.stringify(found));
  });

  if (LINE !== "0.18") return;

  it("draws near and far entities where the server rewinds them to", async () => {
    const { rewindErrors } = await import("../../bench/drawing/rivals.js");
    const errors = rewindErrors({ ...near, paths: [runner(10), runner(40)], options: { tiers: TIERS } });
    assert.ok(errors[0] < 0.02 && errors[1] < 0.02, `${errors}`);
  });
});
