import { anim } from "./anim.js";
import { mmo } from "./mmo.js";
import { shared } from "./shared.js";
import { log, roster, tiles } from "./unfiltered.js";

export const CONTENTS = { anim, roster, log, tiles, mmo, shared };
