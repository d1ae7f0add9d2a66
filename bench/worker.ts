/** Runs one job in a process of its own, so that no system warms up or pollutes another. */
import { measureDecoding } from "./decode.js";
import { measureLoss } from "./loss.js";
import { measure } from "./measure.js";
import { soak } from "./soak.js";

export const TASKS = { measure, measureDecoding, measureLoss, soak };

const [task, job] = process.argv.slice(2);
const result = TASKS[task as keyof typeof TASKS](JSON.parse(job));
if (process.send) process.send(result, () => process.exit(0));
else console.log(result);
