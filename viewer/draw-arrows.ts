// SPDX-License-Identifier: BSD-3-Clause
// Arrows from each wakeup to where the woken thread next starts running.
import { drawArrow, MOST_TILES, OUTSIDE, PIXELS_PER_ARROW } from "./arrow";
import { count } from "./format";
import { bandHeightOf, type Row } from "./layout";
import { WAKEUP_ARROW } from "./palette";
import type { Wakeup } from "./point-tile";
import { bandMiddle, type Position, type Scene } from "./scene";

/** Those with an end in view, or undefined if they are too many to read. */
function wakeupsInView({ store, view }: Scene): Wakeup[] | undefined {
	const most = view.width / PIXELS_PER_ARROW;
	const extents = store.source.manifest.lists.wakeups.filter((extent) => view.overlaps(extent));
	const crowded = extents.some(
		(extent) => extent.count > most && view.contains(extent.startNs) && view.contains(extent.endNs),
	);
	if (crowded || extents.length > MOST_TILES) return undefined;
	const wakeups = extents.flatMap((extent) =>
		(store.wakeups(extent.tile) ?? []).filter(
			({ from, to }) => view.contains(from.timeNs) || view.contains(to.timeNs),
		),
	);
	return wakeups.length > most ? undefined : wakeups;
}

/** In a burst between two threads, the arrows would hide the spans. */
function thinned({ view }: Scene, wakeups: Wakeup[]): Wakeup[] {
	const lastNs = new Map<string, number>();
	return wakeups.filter(({ from, to }) => {
		const pair = `${from.who} ${to.who}`;
		const apartNs = from.timeNs - (lastNs.get(pair) ?? -Infinity);
		if (apartNs < PIXELS_PER_ARROW * view.nsPerPixel) return false;
		lastNs.set(pair, from.timeNs);
		return true;
	});
}

function route(from: Position, to: Position, width: number, bandHeight: number): Position[] {
	const clip = ({ x, y }: Position): Position => {
		const inside = Math.max(-OUTSIDE, Math.min(x, width + OUTSIDE));
		if (inside === x) return { x, y };
		return { x: inside, y: from.y + ((to.y - from.y) * (inside - from.x)) / (to.x - from.x) };
	};
	const [start, end] = [clip(from), clip(to)];
	if (from.y !== to.y) return [start, end];
	// Within one row it passes under the band, so as not to hide what happens meanwhile.
	const y = from.y + bandHeight / 2 + 4;
	return [start, { x: start.x, y }, { x: end.x, y }, end];
}

function drawBetween(scene: Scene, wakeup: Wakeup, fromRow?: Row, toRow?: Row): void {
	const { context, view } = scene;
	const fromY = bandMiddle(scene, fromRow);
	const toY = bandMiddle(scene, toRow);
	if (!toRow || fromY === undefined || toY === undefined) return;
	if (![fromY, toY].some((y) => y >= scene.headHeight && y <= scene.height)) return;
	const from = { x: view.xOf(wakeup.from.timeNs), y: fromY };
	const to = { x: view.xOf(wakeup.to.timeNs), y: toY };
	drawArrow(context, route(from, to, view.width, bandHeightOf(toRow)), WAKEUP_ARROW);
}

/** Returns a line that says what the arrows are, or why there are none. */
export function drawArrows(scene: Scene): string {
	const { layout } = scene;
	const wakeups = wakeupsInView(scene);

	if (!wakeups) return "Zoom in to see wakeup arrows";
	const drawn = thinned(scene, wakeups);
	for (const wakeup of drawn) {
		const { from, to } = wakeup;
		drawBetween(scene, wakeup, layout.cpus[from.cpu], layout.cpus[to.cpu]);
		drawBetween(scene, wakeup, layout.threadRow(from.who), layout.threadRow(to.who));
	}
	if (!wakeups.length) return "No wakeups in view";
	const more = wakeups.length - drawn.length;
	if (more) return `${count(drawn.length)} wakeup arrows; zoom in for ${count(more)} more`;
	return `Arrows lead from a wakeup to the woken thread's start: ${count(drawn.length)} in view`;
}
