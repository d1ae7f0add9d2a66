import type { Place, Zone } from "../../example-server/shared/protocol.js";

export type Pen = CanvasRenderingContext2D;

export const FULL_TURN = 2 * Math.PI;
export const DARKNESS = "#070b14";
export const ACCENT = "#5eead4";
export const ZONE_COLORS: Record<Zone, { ground: string; wall: string }> = {
  meadow: { ground: "#12303a", wall: "#3d5470" },
  cavern: { ground: "#2c1d44", wall: "#5d4a7d" },
};

const FONT_PIXELS = 12;

export function circle(pen: Pen, { x, y }: Place, radius: number): void {
  pen.beginPath();
  pen.arc(x, y, radius, 0, FULL_TURN);
}

export function ring(pen: Pen, center: Place, radius: number, color: string, width: number, dash: number[] = []): void {
  circle(pen, center, radius);
  pen.strokeStyle = color;
  pen.lineWidth = width;
  pen.setLineDash(dash);
  pen.stroke();
  pen.setLineDash([]);
}

export function label(pen: Pen, text: string, x: number, y: number, color: string): void {
  pen.save();
  pen.translate(x, y);
  // Text keeps its size at any zoom, so that a phone can read it.
  const pixel = devicePixelRatio / pen.getTransform().a;
  pen.scale(pixel, pixel);
  pen.font = `600 ${FONT_PIXELS}px system-ui, sans-serif`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  pen.lineWidth = 3;
  pen.strokeStyle = DARKNESS;
  pen.strokeText(text, 0, 0);
  pen.fillStyle = color;
  pen.fillText(text, 0, 0);
  pen.restore();
}
