import type { Answer } from "../protocol.js";
import { Camera } from "./camera.js";
import { drawMap } from "./draw.js";

const PICK_PIXELS = 12;
const DRAG_PIXELS = 4;
const KEY_PAN_PIXELS = 60;
export const ZOOM_STEP = 1.6;
const CROWD_ZOOM = 4;
const ARROWS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export interface MapListener {
  onPick(id: number | undefined): void;
  onPan(): void;
}

/** The canvas: drawing, panning, zooming and picking. */
export class WorldMap {
  readonly camera = new Camera();
  private answer: Answer | undefined;
  private press: { x: number; y: number; isDrag: boolean } | undefined;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly listener: MapListener,
  ) {
    this.resize();
    new ResizeObserver(() => this.resize()).observe(canvas);
    canvas.onpointerdown = ({ pointerId, offsetX, offsetY, button }) => {
      if (button !== 0) return;
      canvas.setPointerCapture(pointerId);
      this.press = { x: offsetX, y: offsetY, isDrag: false };
    };
    canvas.onpointermove = ({ offsetX, offsetY, isPrimary }) => isPrimary && this.drag(offsetX, offsetY);
    canvas.onpointerup = ({ offsetX, offsetY }) => this.press?.isDrag === false && this.pick(offsetX, offsetY);
    canvas.onlostpointercapture = () => {
      this.press = undefined;
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    };
    canvas.onkeydown = (event) => this.onKey(event);
  }

  show(answer: Answer | undefined): void {
    this.answer = answer;
    this.draw();
  }

  zoom(factor: number, x?: number, y?: number): void {
    this.camera.zoom(factor, x, y);
    this.draw();
  }

  private pan(x: number, y: number): void {
    this.camera.pan(x, y);
    this.listener.onPan();
    this.draw();
  }

  private drag(x: number, y: number): void {
    const { press } = this;
    if (!press || (!press.isDrag && Math.hypot(x - press.x, y - press.y) < DRAG_PIXELS)) return;
    this.pan(press.x - x, press.y - y);
    this.press = { x, y, isDrag: true };
  }

  private onKey(event: KeyboardEvent): void {
    const arrow = ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow) this.pan(arrow[0] * KEY_PAN_PIXELS, arrow[1] * KEY_PAN_PIXELS);
    else if (event.key === "+" || event.key === "=") this.zoom(ZOOM_STEP);
    else if (event.key === "-") this.zoom(1 / ZOOM_STEP);
    else return;
    event.preventDefault();
  }

  private pick(x: number, y: number): void {
    let nearest: number | undefined;
    let least = PICK_PIXELS;
    for (const [id, worldX, worldY] of this.answer?.map.dots ?? []) {
      const [dotX, dotY] = this.camera.toScreen(worldX, worldY);
      const distance = Math.hypot(dotX - x, dotY - y);
      if (distance < least) [nearest, least] = [id, distance];
    }
    if (nearest === undefined && this.answer?.map.density) {
      this.listener.onPan();
      this.zoom(CROWD_ZOOM, x, y);
    } else {
      this.listener.onPick(nearest);
    }
  }

  private resize(): void {
    const { canvas, camera } = this;
    camera.width = Math.max(1, canvas.clientWidth);
    camera.height = Math.max(1, canvas.clientHeight);
    canvas.width = camera.width * devicePixelRatio;
    canvas.height = camera.height * devicePixelRatio;
    this.draw();
  }

  private draw(): void {
    const pen = this.canvas.getContext("2d") as CanvasRenderingContext2D;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    drawMap(pen, this.camera, this.answer);
  }
}
