// SPDX-License-Identifier: BSD-3-Clause
// What is under the pointer, in words.
import type { Fact } from "./dom";
import { AXIS_HEIGHT } from "./draw-axis";
import type { Arrow } from "./draw-links";
import type { Flag } from "./draw-marks";
import { errnoName } from "./errno";
import { count, exactTime, labelText, percent, printable, roughTime, threadTitle } from "./format";
import { describeGpuRow, describeHang } from "./gpu-hover";
import { callerTitle, fullName, processTitle } from "./gpu-names";
import type { PlacedRow } from "./layout";
import { MARK_COLOR, type Paint } from "./palette";
import type { Range } from "./point-tile";
import { type Span, spanAt, timeByCategory } from "./query";
import { layoutY, type Position, type Scene } from "./scene";

const MOST_MARKS_LISTED = 8;

export interface Hover {
	title: string;
	look?: Paint;
	facts: Fact[];
	remark?: string;
	/** Where the title has a short one. */
	fullName?: string;
	arrows?: Arrow[];
	/** The stretch of a row that it speaks of. */
	place?: { row: PlacedRow; startNs: number; endNs: number };
}

function hex(value: number): string {
	return `0x${(value >>> 0).toString(16)}`;
}

function resultText({ label, result }: Span): string {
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
	if (cpu !== undefined) facts.push(["CPU", String(cpu)]);
	facts.push(["Start", exactTime(startNs)], ["Duration", exactTime(endNs - startNs)]);
	if (category === "call") facts.push(argumentFact(span));
	if (category === "call" || category === "ioctl") facts.push(returnFact(span));
	if (label.inferred) remarks.push("Inferred from what came after.");
	if (label.unfinished) remarks.push("Still going on when the trace ended.");
	return {
		title: labelText(label),
		look: looks[label.category],
		facts,
		remark: remarks.join(" "),
		place: { row, startNs, endNs },
	};
}

function describePixel(
	{ store, view, looks, layout }: Scene,
	row: PlacedRow,
	x: number,
	span: Span,
): Hover {
	const startNs = Math.round(view.timeAt(Math.floor(x)));
	const endNs = Math.round(view.timeAt(Math.floor(x) + 1));
	const shares = timeByCategory(store, row.data, startNs, endNs)
		.map((ns, category) => ({ ns, category }))
		.filter(({ ns }) => ns)
		.sort((a, b) => b.ns - a.ns)
		.map(({ ns, category }): Fact => {
			return [looks[category].title, `${roughTime(ns)} (${percent(ns, endNs - startNs)})`];
		});
	const thread = row.thread ? undefined : layout.threadRow(span.who)?.thread;
	const sample = `${labelText(span.label)}${thread ? ` in ${threadTitle(thread)}` : ""}`;
	return {
		title: `Several spans in ${roughTime(endNs - startNs)}`,
		facts: [["Start", exactTime(startNs)], ...shares],
		remark: `One is ${sample}. Zoom in to see each.`,
		place: { row, startNs, endNs },
	};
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
			["CPU", String(cpu)],
			["Time", exactTime(timeNs)],
		],
	};
}

export function hoverAt(scene: Scene, flags: Flag[], { x, y }: Position): Hover | undefined {
	const { store, view, layout } = scene;
	if (y < scene.headHeight) {
		const flag = flags.find(({ left, right }) => x >= left && x <= right);
		return flag && y >= AXIS_HEIGHT ? describeFlag(scene, flag) : undefined;
	}
	const [row] = layout.rowsBetween(layoutY(scene, y), layoutY(scene, y));
	if (row?.lane !== undefined) return describeGpuRow(scene, row, x);
	const span = row && spanAt(store, row.data, view.timeAt(Math.floor(x) + 0.5));
	if (!span) return undefined;
	if (span.endNs - span.startNs >= view.nsPerPixel) return describeSpan(scene, row, span);
	return describePixel(scene, row, x, span);
}
