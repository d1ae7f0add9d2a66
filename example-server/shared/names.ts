// The page cleans a name as the server will, so its box shows what the others see.

export const MAX_NAME_LENGTH = 20;

/** In code units. The longest emoji fits, and a tower of accents does not. */
const MAX_LETTER_LENGTH = 16;
/** These could hide a name or reverse the text around it. Joiners and tags stay, because emoji are built with them. */
const CONTROLS = /(?!\p{Join_Control}|\p{Emoji_Component})[\p{Cc}\p{Cf}\p{Cs}\p{Co}]/gu;
const INK = /[^\s\p{Default_Ignorable_Code_Point}\p{M}\u2800]/u;

const segmenter = new Intl.Segmenter();

/** Counts what a reader takes for one letter, so no emoji is split. Empty if nothing visible is left. */
export function cleanName(text: string): string {
  const printable = text.slice(0, 1000).replace(/\s/g, " ").replace(CONTROLS, "");
  const letters = [...segmenter.segment(printable)]
    .map(({ segment }) => (INK.test(segment) && segment.length <= MAX_LETTER_LENGTH ? segment : " "))
    .join("")
    .replace(/ +/g, " ")
    .trim();
  return letters.slice(0, [...segmenter.segment(letters)][MAX_NAME_LENGTH]?.index).trim();
}
