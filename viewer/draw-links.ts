// SPDX-License-Identifier: BSD-3-Clause
// Arrows from each launch to its run, and from a run to the sync that waited for it.
import { drawArrow, MOST_TILES, OUTSIDE, PIXELS_PER_ARROW } from "./arrow";
import { count } from "./format";
import type { Call, Run } from "./gpu-tile";
import { BAND_HEIGHT, type Row } from "./layout";
import { LAUNCH_ARROW, WAIT_ARROW } from "./palette";
import type { Link } from "./point-tile";
import { bandMiddle, type Position, type Scene } from "./scene";
import type { Extent } from "./source";

/** Arrows stop short of the middle of a band, where its names are. */
const END_OFFSET = BAND_HEIGHT / 2 - 3;
const HOVERED_WIDTH = 2;
/** A sync may wait for every stream, and a crowd of equal times is no answer. */
const MOST_HOVERED = 64;

export interface Arrow {
	link: Link;
	isWait: boolean;
}

/** Those in the tiles that touch a stretch of time, or undefined if the tiles are too many. */
function arrowsNear({ store }: Scene, startNs: number, endNs: number): Arrow[] | undefined {
	const near = (extent: Extent): boolean => extent.endNs >= startNs && extent.startNs <= endNs;
	const [launches, waits] = [store.source.launches.filter(near), store.source.waits.filter(near)];
	const read = (extents: Extent[], isWait: boolean): Arrow[] =>
		extents.flatMap(({ tile }) => (store.links(tile) ?? []).map((link) => ({ link, isWait })));
	if (launches.length + waits.length > MOST_TILES) return undefined;
	return [...read(launches, false), ...read(waits, true)];
}

/** The arrows of one call or run. A run's own launch needs no tile, so it is always there. */
export function arrowsOf(scene: Scene, row: Row, span: Call | Run): Arrow[] {
	const { streams, callers } = scene.manifest.gpu;
	const { startNs, endNs } = span;
	const arrows = (arrowsNear(scene, Math.max(0, startNs), endNs) ?? []).filter(
		({ link, isWait }) =>
			row.stream
				? isWait && link.runNs === endNs && streams[link.stream] === row.stream
				: link.callNs === (isWait ? endNs : startNs) && callers[link.caller] === row.caller,
	);
	if (row.stream && "launch" in span && span.launch) {
		const { caller, latencyNs } = span.launch;
		const place = { caller, stream: streams.indexOf(row.stream), lane: row.lane ?? 0 };
		const link = { ...place, callNs: startNs - latencyNs, runNs: startNs };
		arrows.unshift({ link, isWait: false });
	}
	return arrows.slice(0, MOST_HOVERED);
}

/** Undefined if its rows are closed or scrolled away. */
function endsOf(scene: Scene, { link, isWait }: Arrow): [Position, Position] | undefined {
	const { view, layout } = scene;
	const callY = bandMiddle(scene, layout.callers[link.caller][0]);
	const runY = bandMiddle(scene, layout.streams[link.stream][link.lane]);
	if (callY === undefined || runY === undefined) return undefined;
	if (callY < scene.headHeight || runY > scene.height) return undefined;
	// A far end is drawn just out of view, so that the arrow still shows which row that is on.
	const xOf = (timeNs: number): number =>
		Math.max(-OUTSIDE, Math.min(view.xOf(timeNs), view.width + OUTSIDE));
	const call = { x: xOf(link.callNs), y: callY - END_OFFSET };
	const run = { x: xOf(link.runNs), y: runY + END_OFFSET };
	return isWait ? [run, call] : [call, run];
}

function draw(scene: Scene, arrow: Arrow, width?: number): void {
	const ends = endsOf(scene, arrow);
	if (ends) drawArrow(scene.context, ends, arrow.isWait ? WAIT_ARROW : LAUNCH_ARROW, width);
}

export function drawHoveredLinks(scene: Scene, arrows: Arrow[]): void {
	const { context, view, headHeight, height } = scene;
	context.save();
	context.beginPath();
	context.rect(0, headHeight, view.width, height);
	context.clip();
	for (const arrow of arrows) draw(scene, arrow, HOVERED_WIDTH);
	context.restore();
}

/** Spares loading tiles that hold far too many, even if most are on rows out of sight. */
function isCrowded({ store, view }: Scene, most: number): boolean {
	const inside = store.source.launches.filter(
		({ startNs, endNs }) => view.contains(startNs) && view.contains(endNs),
	);
	return inside.reduce((sum, extent) => sum + extent.count, 0) > MOST_TILES * most;
}

/** Returns a line that says what the arrows are, or why there are none. */
export function drawLinks(scene: Scene): string {
	const { view } = scene;
	const most = view.width / PIXELS_PER_ARROW;
	const near = isCrowded(scene, most) ? undefined : arrowsNear(scene, view.startNs, view.endNs);
	const inView = near?.filter(
		({ link }) => view.contains(link.callNs) || view.contains(link.runNs),
	);
	const onShow = inView?.filter((arrow) => endsOf(scene, arrow));
	// Behind a deep queue, arrows would only run along the rows.
	const short = onShow?.filter(({ link }) => Math.abs(link.runNs - link.callNs) <= view.lengthNs);
	if (!onShow || !short) return "Zoom in or point for GPU arrows";

	// Each process has rows of its own to fill.
	const byProcess = new Map<number, Arrow[]>();
	for (const arrow of short) {
		const { process } = scene.manifest.gpu.callers[arrow.link.caller];
		if (!byProcess.get(process)?.push(arrow)) byProcess.set(process, [arrow]);
	}
	const drawn = [...byProcess.values()].filter(({ length }) => length <= most).flat();
	for (const arrow of drawn) draw(scene, arrow);

	if (!drawn.length && short.length) return "Zoom in or point for GPU arrows";
	const more = onShow.length - drawn.length;
	return `GPU arrows: ${count(drawn.length)} in view${more ? `; point for ${count(more)} more` : ""}`;
}
