// SPDX-License-Identifier: BSD-3-Clause
// Pointer, wheel, keys, buttons and the address: all that changes the view.
import type { App } from "./app";
import type { Command } from "./commands";
import type { Position } from "./scene";
import type { Timeline } from "./timeline";

const ZOOM_STEP = 2;
const PAN_STEP_SHARE = 0.15;
const SCROLL_STEP = 60;
const WHEEL_PIXELS_PER_STEP = 200;
const WHEEL_LINE_PIXELS = 33;
/** A touchpad's pinch comes as a wheel with the control key, in much smaller steps. */
const PINCH_GAIN = 3;

function positionOf(timeline: Timeline, event: MouseEvent): Position {
	const { left, top } = timeline.canvas.getBoundingClientRect();
	return { x: event.clientX - left, y: event.clientY - top };
}

function listenToPointer(timeline: Timeline): void {
	const { canvas, scroller } = timeline;
	const { view } = timeline.scene;
	let held: Position | undefined;

	canvas.addEventListener("pointerdown", (event) => {
		if (event.button !== 0) return;
		held = positionOf(timeline, event);
		canvas.setPointerCapture(event.pointerId);
	});
	canvas.addEventListener("pointermove", (event) => {
		const at = positionOf(timeline, event);
		timeline.pointer = held ? undefined : at;
		if (held) {
			canvas.classList.add("dragging");
			view.pan(held.x - at.x);
			scroller.scrollTop += held.y - at.y;
			held = at;
		}
		timeline.redraw();
	});
	for (const type of ["pointerup", "pointercancel", "pointerleave"] as const) {
		canvas.addEventListener(type, (event) => {
			held = undefined;
			canvas.classList.remove("dragging");
			timeline.pointer = type === "pointerup" ? positionOf(timeline, event) : undefined;
			timeline.redraw();
		});
	}
	canvas.addEventListener("dblclick", () => {
		const place = timeline.hover?.place;
		if (!place) return;
		const lengthNs = place.endNs - place.startNs;
		view.show(place.startNs - lengthNs / 2, 2 * lengthNs);
		timeline.redraw();
	});
}

function listenToWheel(timeline: Timeline): void {
	const { view } = timeline.scene;
	const onWheel = (event: WheelEvent): void => {
		const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
		const [dx, dy] = [event.deltaX * scale, event.deltaY * scale];
		event.preventDefault();
		if (event.shiftKey) {
			timeline.scroller.scrollTop += dy || dx;
		} else if (Math.abs(dx) > Math.abs(dy)) {
			view.pan(dx);
		} else {
			const steps = (-dy * (event.ctrlKey ? PINCH_GAIN : 1)) / WHEEL_PIXELS_PER_STEP;
			view.zoom(ZOOM_STEP ** steps, positionOf(timeline, event).x);
		}
		timeline.redraw();
	};
	timeline.canvas.addEventListener("wheel", onWheel, { passive: false });
}

function addCommands({ timeline, commands }: App): void {
	const { scene, scroller } = timeline;
	const { view } = scene;
	const zoom = (factor: number): void => view.zoom(factor, timeline.pointer?.x ?? view.width / 2);
	const all: Command[] = [
		{ keys: ["w", "+", "="], title: "Zoom in", button: "zoom-in", run: () => zoom(ZOOM_STEP) },
		{ keys: ["s", "-"], title: "Zoom out", button: "zoom-out", run: () => zoom(1 / ZOOM_STEP) },
		{
			keys: ["0", "Home"],
			title: "Show the whole trace",
			button: "zoom-all",
			run: () => view.showAll(),
		},
		{
			keys: ["t"],
			title: "Go back to the trigger",
			button: "zoom-trigger",
			run: () => timeline.showTrigger(),
		},
		{
			keys: ["a", "ArrowLeft"],
			title: "Pan left",
			run: () => view.pan(-PAN_STEP_SHARE * view.width),
		},
		{
			keys: ["d", "ArrowRight"],
			title: "Pan right",
			run: () => view.pan(PAN_STEP_SHARE * view.width),
		},
		{ keys: ["ArrowUp"], title: "Scroll up", run: () => scroller.scrollBy(0, -SCROLL_STEP) },
		{ keys: ["ArrowDown"], title: "Scroll down", run: () => scroller.scrollBy(0, SCROLL_STEP) },
		{
			keys: ["PageUp"],
			title: "Scroll up a page",
			run: () => scroller.scrollBy(0, scene.headHeight - scene.height),
		},
		{
			keys: ["PageDown"],
			title: "Scroll down a page",
			run: () => scroller.scrollBy(0, scene.height - scene.headHeight),
		},
	];
	for (const command of all) commands.add(command);
}

/** "#from=NS&to=NS" picks the view, which is otherwise the trigger or the whole trace. */
function followAddress(timeline: Timeline, fields: URLSearchParams): void {
	const { scene } = timeline;
	if (scene.manifest.trigger && !fields.has("from") && !fields.has("to")) {
		timeline.showTrigger();
		return;
	}
	const fromNs = Number(fields.get("from") ?? 0);
	const toNs = Number(fields.get("to") ?? scene.view.durationNs);
	if (Number.isFinite(toNs - fromNs) && toNs > fromNs) scene.view.show(fromNs, toNs - fromNs);
}

export function takeInput(app: App): void {
	const { timeline } = app;
	const { view } = app.scene;
	app.address.keep("from", { get: () => String(view.startNs), set: () => {} });
	app.address.keep("to", { get: () => String(view.endNs), set: () => {} });
	timeline.canvas.addEventListener("click", () => {
		const { hover } = timeline;
		app.select(hover?.place && { ...hover.place, hover });
		if (app.selected) app.panel.show("details");
	});
	listenToPointer(timeline);
	listenToWheel(timeline);
	addCommands(app);
	app.address.follow((state) => {
		app.address.restore(state);
		followAddress(timeline, state);
		timeline.redraw();
	});
	window.addEventListener("resize", () => timeline.redrawNow());
	new ResizeObserver(() => timeline.redraw()).observe(timeline.scroller);
	timeline.scroller.addEventListener("scroll", () => timeline.redraw());
}
