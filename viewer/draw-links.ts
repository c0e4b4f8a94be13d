// SPDX-License-Identifier: BSD-3-Clause
// Arrows from each launch to its run, and from a run to the sync that waited for it.
import { drawArrow, MOST_TILES, OUTSIDE, PIXELS_PER_ARROW } from "./arrow";
import { count } from "./format";
import type { Call, Run } from "./gpu-tile";
import { bandHeightOf, type Row } from "./layout";
import { LAUNCH_ARROW, WAIT_ARROW } from "./palette";
import type { Link } from "./point-tile";
import { bandMiddle, type Position, type Scene } from "./scene";

/** Arrows end this far inside a band, short of its names. */
const END_DEPTH = 3;
const HOVERED_WIDTH = 2;
const TOO_MANY = "Zoom in or point for GPU arrows";

export interface Arrow {
	link: Link;
	isWait: boolean;
}

/** Those of one sort that are `wanted`, from the tiles that touch a stretch of time. */
function findArrows(
	{ store, manifest }: Scene,
	isWait: boolean,
	{ startNs, endNs }: { startNs: number; endNs: number },
	wanted: (link: Link) => boolean,
): Arrow[] | undefined {
	const extents = (
		isWait ? store.source.manifest.lists.waits : store.source.manifest.lists.launches
	).filter((extent) => extent.endNs >= startNs && extent.startNs <= Math.max(0, endNs));
	// Each process has its own tiles of waits.
	if (extents.length > MOST_TILES + manifest.gpu.processes.length) return undefined;
	return extents
		.flatMap(({ tile }) => store.links(tile)?.filter(wanted) ?? [])
		.map((link) => ({ link, isWait }));
}

/** The arrows of one call or run. A run's own launch needs no tile, so it is always there. */
export function arrowsOf(scene: Scene, row: Row, span: Call | Run): Arrow[] {
	const { streams, callers } = scene.manifest.gpu;
	const { startNs, endNs } = span;
	const endingAt = (isWait: boolean, timeNs: number): Arrow[] =>
		findArrows(scene, isWait, { startNs: timeNs, endNs: timeNs }, (link) =>
			row.stream
				? link.runNs === timeNs && streams[link.stream] === row.stream
				: link.callNs === timeNs && callers[link.caller] === row.caller,
		) ?? [];
	const arrows = [...(row.stream ? [] : endingAt(false, startNs)), ...endingAt(true, endNs)];

	if (row.stream && "launch" in span && span.launch) {
		const { caller, latencyNs } = span.launch;
		const place = { caller, stream: streams.indexOf(row.stream), lane: row.lane ?? 0 };
		const link = { ...place, callNs: startNs - latencyNs, runNs: startNs };
		arrows.push({ link, isWait: false });
	}
	return arrows;
}

/** Undefined if its rows are closed or scrolled away. */
function endsOf(scene: Scene, { link, isWait }: Arrow): [Position, Position] | undefined {
	const { view, layout } = scene;
	const callRow = layout.callers[link.caller][0];
	const runRow = layout.streams[link.stream][link.lane];
	const [callY, runY] = [bandMiddle(scene, callRow), bandMiddle(scene, runRow)];
	if (callY === undefined || runY === undefined) return undefined;
	if (callY < scene.headHeight || runY > scene.height) return undefined;
	// A far end is drawn just out of view, so that the arrow still shows which row that is on.
	const xOf = (timeNs: number): number =>
		Math.max(-OUTSIDE, Math.min(view.xOf(timeNs), view.width + OUTSIDE));
	const call = { x: xOf(link.callNs), y: callY - bandHeightOf(callRow) / 2 + END_DEPTH };
	const run = { x: xOf(link.runNs), y: runY + bandHeightOf(runRow) / 2 - END_DEPTH };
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
	const inside = store.source.manifest.lists.launches.filter(
		({ startNs, endNs }) => view.contains(startNs) && view.contains(endNs),
	);
	return inside.reduce((sum, extent) => sum + extent.count, 0) > MOST_TILES * most;
}

/** Returns a line that says what the arrows are, or why there are none. */
export function drawLinks(scene: Scene): string {
	const { view } = scene;
	const most = view.width / PIXELS_PER_ARROW;
	const inView = (link: Link): boolean => view.contains(link.callNs) || view.contains(link.runNs);
	const launches = isCrowded(scene, most) ? undefined : findArrows(scene, false, view, inView);
	const waits = launches && findArrows(scene, true, view, inView);
	if (!launches || !waits) return TOO_MANY;

	const onShow = [...launches, ...waits].filter((arrow) => endsOf(scene, arrow));
	// Behind a deep queue, arrows would only run along the rows.
	const short = onShow.filter(({ link }) => Math.abs(link.runNs - link.callNs) <= view.lengthNs);

	// Each process has rows of its own to fill.
	const byProcess = new Map<number, Arrow[]>();
	for (const arrow of short) {
		const { process } = scene.manifest.gpu.callers[arrow.link.caller];
		if (!byProcess.get(process)?.push(arrow)) byProcess.set(process, [arrow]);
	}
	const drawn = [...byProcess.values()].filter(({ length }) => length <= most).flat();
	for (const arrow of drawn) draw(scene, arrow);

	if (!drawn.length && short.length) return TOO_MANY;
	const more = onShow.length - drawn.length;
	return `GPU arrows: ${count(drawn.length)} in view${more ? `; point for ${count(more)} more` : ""}`;
}
