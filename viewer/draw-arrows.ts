// SPDX-License-Identifier: BSD-3-Clause
// Arrows from each wakeup to where the woken thread next starts running.
import { count } from "./format";
import { BAND_HEIGHT, type Row } from "./layout";
import { css, THEME } from "./palette";
import type { Wakeup } from "./point-tile";
import { bandMiddle, type Position, type Scene } from "./scene";

const PIXELS_PER_ARROW = 25;
/** Bounds the loading where long waits stretch many tiles over the view. */
const MOST_TILES = 32;
const HEAD_LENGTH = 8;
const HEAD_ANGLE = 0.4;
const TAIL_RADIUS = 2.5;
/** A canvas draws nothing sensible for points that are very far outside it. */
const OUTSIDE = 20;

/** Those with an end in view, or undefined if they are too many to read. */
function wakeupsInView({ store, view }: Scene): Wakeup[] | undefined {
	const most = view.width / PIXELS_PER_ARROW;
	const extents = store.source.wakeups.filter((extent) => view.overlaps(extent));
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

function route(from: Position, to: Position, width: number): Position[] {
	const clip = ({ x, y }: Position): Position => {
		const inside = Math.max(-OUTSIDE, Math.min(x, width + OUTSIDE));
		if (inside === x) return { x, y };
		return { x: inside, y: from.y + ((to.y - from.y) * (inside - from.x)) / (to.x - from.x) };
	};
	const [start, end] = [clip(from), clip(to)];
	if (from.y !== to.y) return [start, end];
	// Within one row it passes under the band, so as not to hide what happens meanwhile.
	const y = from.y + BAND_HEIGHT / 2 + 4;
	return [start, { x: start.x, y }, { x: end.x, y }, end];
}

function drawArrow(context: CanvasRenderingContext2D, points: Position[]): void {
	const [before, tip] = points.slice(-2);
	const angle = Math.atan2(tip.y - before.y, tip.x - before.x);
	const shaft = new Path2D();
	const ends = new Path2D();

	for (const { x, y } of points) shaft.lineTo(x, y);
	ends.arc(points[0].x, points[0].y, TAIL_RADIUS, 0, 2 * Math.PI);
	ends.moveTo(tip.x, tip.y);
	for (const side of [angle - HEAD_ANGLE, angle + HEAD_ANGLE]) {
		ends.lineTo(tip.x - HEAD_LENGTH * Math.cos(side), tip.y - HEAD_LENGTH * Math.sin(side));
	}
	ends.closePath();

	// A pale outline keeps it visible on dark spans.
	context.strokeStyle = `${css(THEME.paper)}b0`;
	context.lineWidth = 2.5;
	context.stroke(shaft);
	context.stroke(ends);
	context.strokeStyle = context.fillStyle = css(THEME.ink);
	context.lineWidth = 1;
	context.stroke(shaft);
	context.fill(ends);
}

function drawBetween(scene: Scene, wakeup: Wakeup, fromRow?: Row, toRow?: Row): void {
	const { context, view } = scene;
	const fromY = bandMiddle(scene, fromRow);
	const toY = bandMiddle(scene, toRow);
	if (fromY === undefined || toY === undefined) return;
	if (![fromY, toY].some((y) => y >= scene.headHeight && y <= scene.height)) return;
	const from = { x: view.xOf(wakeup.from.timeNs), y: fromY };
	const to = { x: view.xOf(wakeup.to.timeNs), y: toY };
	drawArrow(context, route(from, to, view.width));
}

/** Returns a line that says what the arrows are, or why there are none. */
export function drawArrows(scene: Scene): string {
	const { layout } = scene;
	const wakeups = wakeupsInView(scene);

	if (!wakeups) return "Zoom in to see wakeup arrows";
	for (const wakeup of wakeups) {
		const { from, to } = wakeup;
		drawBetween(scene, wakeup, layout.cpus[from.cpu], layout.cpus[to.cpu]);
		drawBetween(scene, wakeup, layout.threadRow(from.who), layout.threadRow(to.who));
	}
	if (!wakeups.length) return "No wakeups in view";
	return `Arrows lead from a wakeup to the woken thread's start: ${count(wakeups.length)} in view`;
}
