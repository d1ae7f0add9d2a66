import type { Question } from "./protocol.js";
import { Refusal } from "./refusal.js";

const isText = (value: unknown): boolean => typeof value === "string";
const isFlag = (value: unknown): boolean => typeof value === "boolean";
const isNumbers = (value: unknown): value is number[] => Array.isArray(value) && value.every(Number.isFinite);

const CHECKS: Record<keyof Question, (value: unknown) => boolean> = {
  roomId: isText,
  area: (value) => isNumbers(value) && value.length === 4 && value[0] < value[2] && value[1] < value[3],
  usesDepth: isFlag,
  hidden: isNumbers,
  layer: isText,
  sessionId: isText,
  clientFilter: isText,
  onlyTroubled: isFlag,
  entity: (value) => isText(value) || Number.isInteger(value),
};

/** Nothing unchecked reaches a room. */
export function readQuestion(text: string): Question {
  const question = parse(text);
  if (!isText(question?.roomId)) throw new Refusal(400, "The question is no JSON object with a roomId.");
  for (const [name, value] of Object.entries(question as Question)) {
    if (Object.hasOwn(CHECKS, name) && CHECKS[name as keyof Question](value)) continue;
    throw new Refusal(400, `The question has a bad "${name}". Reload the page.`);
  }
  return question as Question;
}

function parse(text: string): Question | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
