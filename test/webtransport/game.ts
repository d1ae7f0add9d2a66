/** What the server, the page and the test agree on. */
export const MONSTERS = 400;
export const RADIUS = 50;
export const PACKET_BYTES = 1024;

/** A monster's hp counts patches and decides its position, so a mix of two patches shows. Some pass out of view. */
export function poseAt(index, hp) {
  return { x: ((index * 7 + hp) % 121) - 60, y: (index % 60) - 30, hp };
}
