// SPDX-License-Identifier: BSD-3-Clause
// Keys and buttons that move the view, and its fields in the address.
import { numberIn } from "./address";
import type { App } from "./app";
import type { Command } from "./commands";
import { showOpening } from "./opening";

export const ZOOM_STEP = 2;
const PAN_STEP_SHARE = 0.15;
const SCROLL_STEP = 60;
/** A key that is held repeats some thirty times a second, so each repeat is this part of a step. */
const HELD_STEP = 0.2;
/** Below this length, a view's ends need their fractions of a nanosecond. */
const FINE_NS = 10_000;

function addCommands(app: App): void {
	const { timeline, scene } = app;
	const { view } = scene;
	const steps = (count: number, held: boolean): number => count * (held ? HELD_STEP : 1);
	const zoom = (count: number) => (held: boolean) =>
		view.zoom(ZOOM_STEP ** steps(count, held), timeline.pointer?.x ?? view.width / 2);
	const pan = (count: number) => (held: boolean) =>
		view.pan(steps(count, held) * PAN_STEP_SHARE * view.width);
	const scroll = (pixels: () => number) => () => timeline.scroller.scrollBy(0, pixels());
	const page = (): number => scene.height - scene.headHeight - scene.layout.stuckHeight;
	const toSection = (forward: boolean) => () => {
		const tops = scene.layout.sections.flatMap(({ top }) =>
			top === undefined ? [] : top - scene.layout.stuckHeight,
		);
		const top = forward
			? tops.find((each) => each > scene.scrollTop + 2)
			: tops.reverse().find((each) => each < scene.scrollTop - 2);
		if (top !== undefined) timeline.scrollTo(top);
	};
	const all: Command[] = [
		{ keys: ["w", "+", "="], title: "Zoom in", button: "zoom-in", run: zoom(1) },
		{ keys: ["s", "-"], title: "Zoom out", button: "zoom-out", run: zoom(-1) },
		{ keys: ["a", "ArrowLeft"], title: "Pan left", run: pan(-1) },
		{ keys: ["d", "ArrowRight"], title: "Pan right", run: pan(1) },
		{
			keys: ["0", "Home"],
			title: "Show the whole trace",
			button: "zoom-all",
			run: () => view.showAll(),
		},
		{
			keys: ["t"],
			title: "Go to where the page opened",
			button: "zoom-trigger",
			run: () => showOpening(app),
		},
		{ keys: ["ArrowUp"], title: "Scroll up", run: scroll(() => -SCROLL_STEP) },
		{ keys: ["ArrowDown"], title: "Scroll down", run: scroll(() => SCROLL_STEP) },
		{ keys: ["PageUp"], title: "Scroll up a page", run: scroll(() => -page()) },
		{ keys: ["PageDown"], title: "Scroll down a page", run: scroll(page) },
		{ keys: ["["], title: "Scroll to the section above", run: toSection(false) },
		{ keys: ["]"], title: "Scroll to the section below", run: toSection(true) },
	];
	for (const command of all) app.commands.add(command);
}

/** "from" and "to" are nanoseconds, and "y" is how far the rows are scrolled. */
function keepView(app: App): void {
	const { address, timeline } = app;
	const { view } = app.scene;
	const text = (ns: number): string => String(Number(ns.toFixed(view.lengthNs < FINE_NS ? 3 : 0)));
	address.keep("from", { get: () => text(view.startNs) });
	address.keep("to", { get: () => text(view.endNs) });
	address.keep("y", { get: () => String(Math.round(timeline.scroller.scrollTop) || "") });

	address.afterRestore((state, whole) => {
		const fromNs = numberIn(state.get("from") ?? "0");
		const toNs = state.has("to") ? numberIn(state.get("to")) : view.durationNs;
		if (whole) timeline.scrollTo(numberIn(state.get("y")) ?? 0);
		if (!state.has("from") && !state.has("to")) showOpening(app);
		else if (fromNs !== undefined && toNs !== undefined && toNs > fromNs)
			view.show(fromNs, toNs - fromNs);
		timeline.redraw();
	});
}

export function installNavigation(app: App): void {
	addCommands(app);
	keepView(app);
}
