// SPDX-License-Identifier: BSD-3-Clause
// Marks: a lane under the axis, and a pin on the rows of the thread and CPU that made each.
import { AXIS_HEIGHT } from "./draw-axis";
import { count, printable } from "./format";
import { hangTitle } from "./gpu-hover";
import type { Hang } from "./gpu-source";
import { bandHeightOf, type Row } from "./layout";
import { css, HANG_COLOR, MARK_COLOR, THEME } from "./palette";
import type { Mark, Range } from "./point-tile";
import { bandMiddle, fitText, type Scene } from "./scene";
import type { Extent, TileSource } from "./source";

export const MARKS_HEIGHT = 28;
const FLAG_TOP = AXIS_HEIGHT + 4;
const FLAG_HEIGHT = 16;
const FLAG_PADDING = 5;
const TEXT_PIXELS = { least: 60, most: 300 };
const TICK_HEIGHT = 5;
const PIN_SIZE = 4;
/** With more tiles than this in view, the lane shows only where they are. */
const MOST_TILES = 24;
/** Likewise with more marks than this in the tiles that are all in view. */
const MOST_MARKS = 10_000;

type AnyMark = Mark | Range | { timeNs: number; text: string; hang: Hang };

/** A label in the lane. It stands for every mark that lies under it. */
export interface Flag {
	left: number;
	right: number;
	marks: AnyMark[];
}

export function hasMarks({ manifest: { lists, gpu } }: TileSource): boolean {
	return lists.marks.length + lists.ranges.length + gpu.hangs.length > 0;
}

/** At the right edge it moves left, but not past `leastX`. */
function drawFlag(
	{ context, view }: Scene,
	x: number,
	text: string,
	color = MARK_COLOR,
	leastX = 0,
): [number, number] {
	const width = context.measureText(text).width + 2 * FLAG_PADDING;
	const left = Math.max(leastX, Math.min(x, view.width - width));
	context.fillStyle = css(color);
	context.fillRect(left, FLAG_TOP, width, FLAG_HEIGHT);
	context.fillStyle = css(THEME.paper);
	context.fillText(text, left + FLAG_PADDING, FLAG_TOP + FLAG_HEIGHT / 2 + 1);
	context.fillStyle = css(color);
	return [left, left + width];
}

function drawTicks({ context, headHeight }: Scene, left: number, right: number): void {
	context.fillRect(left, headHeight - TICK_HEIGHT - 1, Math.max(1, right - left), TICK_HEIGHT);
}

function rowsOf({ layout }: Scene, mark: AnyMark): (Row | undefined)[] {
	if ("hang" in mark) return [layout.streams[mark.hang.stream][0]];
	if ("caller" in mark) return [layout.callers[mark.caller][0]];
	return [layout.cpus[mark.cpu], layout.threadRow(mark.who)];
}

/** Negative if the row is not on show. */
function bandTop(scene: Scene, row: Row | undefined): number {
	return row ? (bandMiddle(scene, row) ?? 0) - bandHeightOf(row) / 2 : -1;
}

function drawPins(scene: Scene, mark: AnyMark, x: number): void {
	const { context, headHeight, height } = scene;
	context.fillRect(x, FLAG_TOP + FLAG_HEIGHT, 1, headHeight - FLAG_TOP - FLAG_HEIGHT);
	context.globalAlpha = 0.4;
	for (let y = headHeight; y < height; y += 6) context.fillRect(x, y, 1, 3);
	context.globalAlpha = 1;
	for (const row of rowsOf(scene, mark)) {
		const top = bandTop(scene, row);
		if (top < headHeight) continue;
		context.beginPath();
		context.moveTo(x + 0.5 - PIN_SIZE, top - 1);
		context.lineTo(x + 0.5 + PIN_SIZE, top - 1);
		context.lineTo(x + 0.5, top + 1.5 * PIN_SIZE);
		context.fill();
	}
}

function drawFlags(scene: Scene, marks: AnyMark[]): Flag[] {
	const { context, view } = scene;
	const xs = marks.map((mark) =>
		Math.max(0, Math.min(Math.floor(view.xOf(mark.timeNs)), view.width - 1)),
	);
	const extras = 2 * FLAG_PADDING + 2;
	const flags: Flag[] = [];
	let leastX = 0;

	for (const x of new Set(xs)) drawTicks(scene, x, x);
	for (let first = 0, end = 0; first < marks.length; first = end) {
		const name = printable(marks[first].text);
		const own = Math.min(context.measureText(name).width, TEXT_PIXELS.most);
		const alone = (xs[first + 1] ?? Infinity) - xs[first] - extras;
		let text = fitText(context, name, Math.min(alone, TEXT_PIXELS.most));
		end = first + 1;
		if (alone < Math.min(own, TEXT_PIXELS.least)) {
			end++;
			// The flag takes in its neighbours, and grows by the count of them.
			const shown = fitText(context, name, 2 * TEXT_PIXELS.least);
			for (let counted = 0; counted !== end; ) {
				counted = end;
				text = `${shown} +${count(end - first - 1)}`;
				const right = xs[first] + context.measureText(text).width + extras;
				while (end < marks.length && xs[end] < right) end++;
			}
		}
		const color = marks.slice(first, end).some((mark) => "hang" in mark) ? HANG_COLOR : MARK_COLOR;
		const [left, right] = drawFlag(scene, xs[first], text, color, leastX);
		leastX = right + 1;
		drawPins(scene, marks[first], xs[first]);
		flags.push({ left, right, marks: marks.slice(first, end) });
	}
	return flags;
}

function drawCrowd(scene: Scene, extents: Extent[]): void {
	const { view } = scene;
	for (const { startNs, endNs } of extents) {
		drawTicks(scene, Math.max(0, view.xOf(startNs)), Math.min(view.width, view.xOf(endNs)));
	}
	const total = extents.reduce((sum, extent) => sum + extent.count, 0);
	drawFlag(scene, view.xOf(extents[0].startNs), `About ${count(total)} marks: zoom in to read`);
}

/** A frame round the stream, from its last progress until the watchdog spoke. */
function frameHang(scene: Scene, hang: Hang): void {
	const { context, view, layout } = scene;
	const [row] = layout.streams[hang.stream];
	const top = bandTop(scene, row);
	const left = Math.round(Math.max(-2, view.xOf(hang.sinceNs)));
	const right = Math.round(Math.min(view.width + 2, view.xOf(hang.noticedNs)));
	if (top < scene.headHeight) return;
	context.strokeStyle = css(HANG_COLOR);
	context.lineWidth = 2;
	context.strokeRect(left, top, right - left, bandHeightOf(row));
}

export function drawMarks(scene: Scene): Flag[] {
	const { context, store, view, manifest } = scene;
	const points = store.source.manifest.lists.marks.filter((extent) => view.overlaps(extent));
	const ranges = store.source.manifest.lists.ranges.filter((extent) => view.overlaps(extent));
	const hangs = manifest.gpu.hangs.filter((hang) =>
		view.overlaps({ startNs: hang.sinceNs, endNs: hang.noticedNs }),
	);

	for (const hang of hangs) frameHang(scene, hang);
	context.fillStyle = css(MARK_COLOR);
	const surelyInView = [...points, ...ranges]
		.filter(({ startNs, endNs }) => view.contains(startNs) && view.contains(endNs))
		.reduce((sum, extent) => sum + extent.count, 0);
	if (points.length + ranges.length > MOST_TILES || surelyInView > MOST_MARKS) {
		drawCrowd(
			scene,
			[...points, ...ranges].sort((a, b) => a.startNs - b.startNs),
		);
		return [];
	}
	const marks: AnyMark[] = [
		...points.flatMap(({ tile }) => store.marks(tile) ?? []),
		...ranges.flatMap(({ tile }) => store.ranges(tile) ?? []),
	].filter((mark) => view.contains(Math.max(0, mark.timeNs)));
	marks.push(...hangs.map((hang) => ({ timeNs: hang.sinceNs, text: hangTitle(hang), hang })));
	return drawFlags(
		scene,
		marks.sort((a, b) => a.timeNs - b.timeNs),
	);
}
