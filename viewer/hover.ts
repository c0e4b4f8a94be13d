// SPDX-License-Identifier: BSD-3-Clause
// What is under the pointer, in words.
import type { Fact } from "./dom";
import { AXIS_HEIGHT } from "./draw-axis";
import type { Arrow } from "./draw-links";
import type { Flag } from "./draw-marks";
import { narrowStalls, SAMPLE_SIZE, STALL_WIDTH, shownSamples, stallLeft } from "./draw-signs";
import { errnoName } from "./errno";
import { count, cpuNumber, exactTime, percent, printable, roughTime, threadTitle } from "./format";
import { gaugeOf } from "./gauge";
import { describeGpuSpan, describeHang } from "./gpu-hover";
import { callerTitle, fullName, processTitle } from "./gpu-names";
import type { PlacedRow, Row } from "./layout";
import type { Stall } from "./manifest";
import { MARK_COLOR, type Paint } from "./palette";
import type { Range, Sample } from "./point-tile";
import { type Span, spanAt, timeByCategory } from "./query";
import { layoutY, type Position, type Scene } from "./scene";
import { isGap, labelText, whoTitle } from "./span-names";
import { framesOf } from "./stacks";
import { describeReading, describeTrackSpan } from "./track-hover";
import type { Stretch } from "./view";
import { waitFacts } from "./wait";

const MOST_MARKS_LISTED = 8;
/** A pointer this near to a sign, or to a span in a lane, is taken to mean it. */
const SNAP_PIXELS = 2;

export interface Hover {
	title: string;
	look?: Paint;
	facts: Fact[];
	remark?: string;
	/** Where the title has a short one. */
	fullName?: string;
	arrows?: Arrow[];
	span?: Span;
	/** Of a mark, which has no place on a row. */
	timeNs?: number;
	stack?: number;
	/** The stretch of a row that it speaks of. */
	place?: { row: PlacedRow; startNs: number; endNs: number };
}

function hex(value: number): string {
	return `0x${(value >>> 0).toString(16)}`;
}

export function resultText({ label, result }: Span): string {
	if (label.wide) return `${hex(result)} (low 32 bits)`;
	const errno = errnoName(-result);
	return errno ? `${result} ${errno}` : String(result);
}

function argumentFact({ label, argument }: Span): Fact {
	return [
		"Argument",
		label.hasArgument ? `${argument} (${hex(argument)}, low 16 bits)` : "unknown",
	];
}

function returnFact(span: Span): Fact {
	const pending = span.label.unfinished ? "not within the trace" : "after this part of the call";
	return ["Returns", span.label.returns ? resultText(span) : pending];
}

function describeSpan({ layout, looks, manifest }: Scene, row: PlacedRow, span: Span): Hover {
	const { label, startNs, endNs } = span;
	const thread = row.thread ?? layout.threadRow(span.who)?.thread;
	const cpu = row.cpu ?? span.cpu;
	const category = manifest.categories[label.category].name;
	const facts: Fact[] = [["Kind", looks[label.category].title]];
	const remarks: string[] = [];

	if (thread) facts.push(["Thread", threadTitle(thread)]);
	if (cpu !== undefined) facts.push(["CPU", cpuNumber(manifest, cpu)]);
	facts.push(["Start", exactTime(startNs)], ["Duration", exactTime(endNs - startNs)]);
	if (category === "call") facts.push(argumentFact(span));
	if (category === "call" || category === "ioctl") facts.push(returnFact(span));
	if (label.cause) facts.push(...waitFacts(manifest, span));
	if (label.inferred) remarks.push("Inferred from what came after.");
	if (label.unfinished) remarks.push("Still going on when the trace ended.");
	return {
		title: labelText(label),
		look: looks[label.category],
		facts,
		remark: remarks.join(" "),
		place: { row, startNs, endNs },
		span,
	};
}

/** Largest first. For several rows, they are shares of all their time. */
function shareFacts({ store, looks }: Scene, row: Row, { startNs, endNs }: Stretch): Fact[] {
	const sums = (row.members ?? [row.data]).map((data) =>
		timeByCategory(store, data, startNs, endNs),
	);
	const wholeNs = (endNs - startNs) * sums.length;
	return looks
		.map(({ title }, category) => ({
			title,
			ns: sums.reduce((ns, each) => ns + each[category], 0),
		}))
		.filter(({ title, ns }) => title && ns)
		.sort((a, b) => b.ns - a.ns)
		.map(({ title, ns }) => [title, `${roughTime(ns)} (${percent(ns, wholeNs)})`]);
}

function describePixel(scene: Scene, row: PlacedRow, pixel: Stretch, span: Span): Hover {
	const thread = row.thread || !span.who ? "" : ` in ${whoTitle(scene.manifest, span.who)}`;
	return {
		title: `Several spans in ${roughTime(pixel.endNs - pixel.startNs)}`,
		facts: [["Start", exactTime(pixel.startNs)], ...shareFacts(scene, row, pixel)],
		remark: `One is ${labelText(span.label)}${thread}. Zoom in to see each.`,
		place: { row, ...pixel },
	};
}

function describeMembers(scene: Scene, row: PlacedRow, pixel: Stretch): Hover {
	return {
		title: `${count(row.members?.length ?? 1)} rows over ${roughTime(pixel.endNs - pixel.startNs)}`,
		facts: [["Start", exactTime(pixel.startNs)], ...shareFacts(scene, row, pixel)],
		remark: "Unfold them to see each.",
		place: { row, ...pixel },
	};
}

function describeSample({ store, manifest }: Scene, row: PlacedRow, sample: Sample): Hover {
	const { timeNs, cpu, who, stack } = sample;
	const [frame] = framesOf(store, stack);
	return {
		title: fullName(frame?.name ?? "unknown"),
		facts: [
			["Kind", "PC sample"],
			["In", frame?.kernel ? "the kernel" : printable(frame?.file ?? "unknown")],
			["Thread", whoTitle(manifest, who)],
			["CPU", cpuNumber(manifest, cpu)],
			["Time", exactTime(timeNs)],
		],
		place: { row, startNs: timeNs, endNs: timeNs },
		stack,
	};
}

/** It may lie on a track of this row, or on one of its members. */
export function describeStall(scene: Scene, row: Row, stall: Stall): Hover {
	const { manifest, looks } = scene;
	const { startNs, endNs, cpu, thread } = stall;
	const label = manifest.labels[stall.label];
	const facts: Fact[] = [["Kind", looks[label.category].title]];
	if (thread !== undefined) facts.push(["Thread", whoTitle(manifest, thread + 1)]);
	if (cpu !== undefined) facts.push(["CPU", cpuNumber(manifest, cpu)]);
	facts.push(["Start", exactTime(startNs)], ["Duration", exactTime(endNs - startNs)]);
	const isOwn = !row.members && label.name !== "steal";
	const hover = (isOwn && describeAt(scene, row, startNs)) || {
		title: labelText(label),
		look: looks[label.category],
		facts,
		place: { row: row as PlacedRow, startNs, endNs },
	};
	return { ...hover, remark: `Rare for its length. ${hover.remark ?? ""}` };
}

function describeRange({ manifest, layout }: Scene, range: Range): Hover {
	const { timeNs, lengthNs } = range;
	const caller = manifest.gpu.callers[range.caller];
	const row = layout.callers[range.caller][0] as PlacedRow | undefined;
	return {
		title: fullName(range.text),
		look: { color: MARK_COLOR },
		facts: [
			["Kind", "Mark"],
			["Thread", callerTitle(manifest, caller)],
			["Process", processTitle(manifest.gpu.processes[caller.process])],
			["Time", exactTime(timeNs)],
			["Duration", exactTime(lengthNs)],
		],
		timeNs,
		place: row?.top === undefined ? undefined : { row, startNs: timeNs, endNs: timeNs + lengthNs },
	};
}

function describeFlag(scene: Scene, { marks }: Flag): Hover {
	const look = { color: MARK_COLOR };
	if (marks.length > 1) {
		return {
			title: `${count(marks.length)} marks`,
			look,
			facts: marks
				.slice(0, MOST_MARKS_LISTED)
				.map((mark) => [exactTime(mark.timeNs), printable(mark.text)]),
			remark: "Zoom in to see each.",
			timeNs: marks[0].timeNs,
		};
	}
	const [mark] = marks;
	if ("hang" in mark) return describeHang(scene, mark.hang);
	if ("caller" in mark) return describeRange(scene, mark);
	const { text, who, cpu, timeNs } = mark;
	const thread = scene.layout.threadRow(who)?.thread;
	return {
		title: printable(text),
		look,
		facts: [
			["Kind", "Mark"],
			["Thread", thread ? threadTitle(thread) : "unknown"],
			["CPU", cpuNumber(scene.manifest, cpu)],
			["Time", exactTime(timeNs)],
		],
		timeNs,
	};
}

function describe(scene: Scene, row: PlacedRow, span: Span): Hover | undefined {
	if (row.track) return describeTrackSpan(scene, row, span);
	return row.lane === undefined
		? describeSpan(scene, row, span)
		: describeGpuSpan(scene, row, span);
}

/** The very span at a time, however narrow. */
export function describeAt(scene: Scene, row: Row, timeNs: number): Hover | undefined {
	const span = spanAt(scene.store, row.data, timeNs);
	return span && describe(scene, row as PlacedRow, span);
}

/** In a lane, a span beside the pointer is taken before the gap under it. */
function spanNear({ store, view }: Scene, row: PlacedRow, timeNs: number): Span | undefined {
	const span = spanAt(store, row.data, timeNs);
	if (!span || !isGap(span.label)) return span;
	const [before, after] = [timeNs - span.startNs, span.endNs - timeNs];
	if (Math.min(before, after) > SNAP_PIXELS * view.nsPerPixel) return span;
	return spanAt(store, row.data, before < after ? span.startNs - 1 : span.endNs) ?? span;
}

function describeSign(scene: Scene, row: PlacedRow, x: number, y: number): Hover | undefined {
	const isNear = (middle: number): boolean => Math.abs(middle - x) <= SNAP_PIXELS + 1;
	const isLow = y >= row.bandTop + row.bandHeight - SAMPLE_SIZE - SNAP_PIXELS;
	const sample =
		isLow && shownSamples(scene)(row).find(({ timeNs }) => isNear(scene.view.xOf(timeNs)));
	if (sample) return describeSample(scene, row, sample);
	const stall = narrowStalls(scene, row).find((each) =>
		isNear(stallLeft(scene, each) + STALL_WIDTH / 2),
	);
	return stall && describeStall(scene, row, stall);
}

function describePlace(scene: Scene, row: PlacedRow, x: number): Hover | undefined {
	const { view, manifest } = scene;
	const startNs = Math.round(view.timeAt(x));
	const pixel = { startNs, endNs: Math.max(startNs + 1, Math.round(view.timeAt(x + 1))) };
	if (row.members) return describeMembers(scene, row, pixel);
	const span = spanNear(scene, row, view.timeAt(x + 0.5));
	if (!span) return undefined;
	const isWide = span.endNs - span.startNs >= view.nsPerPixel;
	const gauge = gaugeOf(manifest, row);
	if (gauge && !isWide) return describeReading(scene, row, gauge, pixel);
	return isWide || row.lane !== undefined
		? describe(scene, row, span)
		: describePixel(scene, row, pixel, span);
}

export function hoverAt(scene: Scene, flags: Flag[], { x, y }: Position): Hover | undefined {
	if (y < scene.headHeight) {
		const flag = flags.find(({ left, right }) => x >= left && x <= right);
		return flag && y >= AXIS_HEIGHT ? describeFlag(scene, flag) : undefined;
	}
	const [row] = scene.layout.rowsBetween(layoutY(scene, y), layoutY(scene, y));
	if (!row || !scene.layout.hasBand(row)) return undefined;
	return describeSign(scene, row, x, layoutY(scene, y)) ?? describePlace(scene, row, Math.floor(x));
}
