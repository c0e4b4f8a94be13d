// SPDX-License-Identifier: BSD-3-Clause
// Pointer, fingers and wheel on the timeline.
import type { App } from "./app";
import { byId } from "./dom";
import { AXIS_HEIGHT } from "./draw-axis";
import type { Ruler } from "./measure";
import { ZOOM_STEP } from "./navigation";
import type { Position } from "./scene";
import { selectAt } from "./selection";

const WHEEL_PIXELS_PER_STEP = 200;
const WHEEL_LINE_PIXELS = 33;
/** A touchpad's pinch comes as a wheel with the control key, in much smaller steps. */
const PINCH_GAIN = 3;
/** A hand that clicks may move this far. */
const CLICK_PIXELS = 4;

class Pointers {
	/** Whether the last press became a drag, and so is no click. */
	dragged = false;
	private readonly held = new Map<number, Position>();
	private measuring = false;

	constructor(
		private readonly app: App,
		private readonly ruler: Ruler,
	) {}

	press(event: PointerEvent): void {
		if (event.button !== 0) return;
		const { timeline } = this.app;
		const at = timeline.positionOf(event);
		this.held.set(event.pointerId, at);
		this.dragged = this.held.size > 1;
		this.measuring = !this.dragged && this.measuresAt(at, event);
		if (this.measuring) this.ruler.start(at);
		else this.ruler.cancel();
		timeline.canvas.setPointerCapture(event.pointerId);
	}

	move(event: PointerEvent): void {
		const { timeline } = this.app;
		const at = timeline.positionOf(event);
		const before = this.held.get(event.pointerId);
		if (before && !this.dragged && Math.hypot(at.x - before.x, at.y - before.y) < CLICK_PIXELS)
			return;

		timeline.pointer = before ? undefined : at;
		if (before) {
			this.dragged = true;
			this.drag(event.pointerId, before, at);
			this.held.set(event.pointerId, at);
		}
		const measures = before ? this.measuring : this.measuresAt(at, event);
		timeline.canvas.className = measures ? "measuring" : before ? "dragging" : "";
		timeline.redraw();
	}

	release(event: PointerEvent): void {
		const { timeline } = this.app;
		const lifted = event.type === "pointerup";
		if (this.held.delete(event.pointerId) && this.measuring) {
			if (lifted && this.dragged) this.ruler.finish();
			else this.ruler.cancel();
		}
		timeline.canvas.classList.remove("dragging");
		timeline.pointer = lifted ? timeline.positionOf(event) : undefined;
		timeline.redraw();
	}

	private measuresAt({ y }: Position, { shiftKey }: MouseEvent): boolean {
		return y < AXIS_HEIGHT || shiftKey !== (byId("drag-measures").ariaPressed === "true");
	}

	private drag(id: number, before: Position, at: Position): void {
		const { view } = this.app.scene;
		const other = [...this.held].find(([each]) => each !== id)?.[1];
		if (other) {
			const gap = ({ x }: Position): number => Math.max(CLICK_PIXELS, Math.abs(x - other.x));
			view.zoom(gap(at) / gap(before), other.x);
		} else if (this.measuring) {
			this.ruler.stretchTo(at);
		} else {
			view.pan(before.x - at.x);
			this.app.timeline.scroller.scrollTop += before.y - at.y;
		}
	}
}

/** A first click may open the panel under the pointer, so the second counts wherever it lands. */
function listenToClicks(app: App, pointers: Pointers): void {
	const { timeline } = app;
	let first: Promise<void> | undefined;
	const onClick = (event: MouseEvent): void => {
		if (first && event.detail === 2) {
			event.stopPropagation();
			first.then(() => app.selected && app.reveal(app.selected));
		} else if (event.target === timeline.canvas && !pointers.dragged) {
			first = selectAt(app, timeline.positionOf(event)).catch(app.fail);
		} else {
			first = undefined;
		}
	};
	window.addEventListener("click", onClick, { capture: true });
}

/** `xOf` gives the place on the timeline that a zoom should keep still. */
export function listenToWheel(
	app: App,
	element: HTMLElement,
	xOf: (event: MouseEvent) => number,
): void {
	const { view } = app.scene;
	const onWheel = (event: WheelEvent): void => {
		const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
		const [dx, dy] = [event.deltaX * scale, event.deltaY * scale];
		event.preventDefault();
		if (event.shiftKey) {
			app.timeline.scroller.scrollTop += dy || dx;
		} else if (Math.abs(dx) > Math.abs(dy)) {
			view.pan(dx);
		} else {
			const steps = (-dy * (event.ctrlKey ? PINCH_GAIN : 1)) / WHEEL_PIXELS_PER_STEP;
			view.zoom(ZOOM_STEP ** steps, xOf(event));
		}
		app.redraw();
	};
	element.addEventListener("wheel", onWheel, { passive: false });
}

export function takeInput(app: App, ruler: Ruler): void {
	const { timeline } = app;
	const { canvas, scroller } = timeline;
	const pointers = new Pointers(app, ruler);

	canvas.addEventListener("pointerdown", (event) => pointers.press(event));
	canvas.addEventListener("pointermove", (event) => pointers.move(event));
	for (const type of ["pointerup", "pointercancel", "pointerleave"] as const) {
		canvas.addEventListener(type, (event) => pointers.release(event));
	}
	listenToClicks(app, pointers);
	listenToWheel(app, canvas, (event) => timeline.positionOf(event).x);

	window.addEventListener("resize", () => timeline.redrawNow());
	new ResizeObserver(() => timeline.redrawNow()).observe(scroller, { box: "border-box" });
	scroller.addEventListener("scroll", () => {
		timeline.redraw();
		app.address.changed();
	});
}
