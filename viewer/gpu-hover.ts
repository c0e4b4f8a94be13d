// SPDX-License-Identifier: BSD-3-Clause
// The call, run or hang that is under the pointer, in words.
import { cudaErrorName } from "./cuda-errors";
import type { Fact } from "./dom";
import { type Arrow, arrowsOf } from "./draw-links";
import { byteSize, count, exactTime } from "./format";
import {
	callerTitle,
	deviceTitle,
	fullName,
	processTitle,
	shortName,
	spanTitles,
	workOf,
	workTitle,
} from "./gpu-names";
import type { Gpu, Hang, Stream, Work } from "./gpu-source";
import { type Call, type Run, readDetails, type Sizes } from "./gpu-tile";
import type { Hover } from "./hover";
import type { PlacedRow } from "./layout";
import { HANG_COLOR, LOOKS } from "./palette";
import type { Span } from "./query";
import type { Scene } from "./scene";
import type { Label } from "./source";

function remarksOn(label: Label): string[] {
	const isRun = label.gpu === "run";
	const remarks = [
		label.group && "Not timed: placed by estimate, between what was. It may hold idle time.",
		label.startEstimated &&
			!label.group &&
			"The start is an estimate: only when the stream was ready is known.",
		label.endEstimated && !label.group && "The end is an estimate: it was seen done only later.",
		label.unfinished && (isRun ? "Never seen to finish." : "Not seen to return."),
		label.violation && "These times are out of order by more than their bounds.",
		label.captured && "Captured into a graph: it did not run here.",
		label.filtered && "Filtered out, so not timed.",
	];
	return remarks.filter((remark): remark is string => Boolean(remark));
}

function streamFacts(gpu: Gpu, stream: Stream): Fact[] {
	return [
		["Device", deviceTitle(gpu.devices[stream.device])],
		["Stream", String(stream.id)],
		["Process", processTitle(gpu.processes[stream.process])],
	];
}

function sizeFacts({ shape, bytes }: Sizes): Fact[] {
	if (bytes !== undefined) return [["Bytes", bytes ? byteSize(bytes) : "unknown"]];
	if (!shape) return [];
	const sides = (lengths: number[]): string => (lengths[0] ? lengths.join(" × ") : "unknown");
	return [
		["Grid", sides(shape.grid)],
		["Block", sides(shape.block)],
		["Registers", shape.registers ? `${shape.registers} a thread` : "unknown"],
		["Shared memory", shape.grid[0] ? byteSize(shape.sharedBytes) : "unknown"],
	];
}

function withError(ns: number, errorNs: number | undefined, estimated?: boolean): string {
	const bound = errorNs === undefined ? "unknown" : exactTime(errorNs);
	return `${exactTime(ns)} ± ${bound}${estimated ? ", estimated" : ""}`;
}

function timeFacts(label: Label, run: Run): Fact[] {
	const { startNs, endNs, startErrorNs, endErrorNs } = run;
	const bothErrorsNs =
		startErrorNs === undefined || endErrorNs === undefined ? undefined : startErrorNs + endErrorNs;
	const estimated = label.startEstimated || label.endEstimated;
	return [
		["Start", withError(startNs, startErrorNs, label.startEstimated)],
		[
			"Duration",
			label.unfinished ? "unknown" : withError(endNs - startNs, bothErrorsNs, estimated),
		],
	];
}

function launchFacts({ manifest }: Scene, label: Label, { launch, startErrorNs }: Run): Fact[] {
	if (!launch) return [["Launch latency", "unknown: its launch is not in the trace"]];
	const { texts, callers } = manifest.gpu;
	const latency = withError(launch.latencyNs, startErrorNs, label.startEstimated);
	const caller = callerTitle(manifest, callers[launch.caller]);
	return [
		["Launch latency", label.unfinished ? "unknown" : latency],
		[label.group ? "First launch" : "Launch", `${fullName(texts[launch.api])} in ${caller}`],
	];
}

function runFacts(scene: Scene, stream: Stream, label: Label, run: Run, work?: Work): Fact[] {
	const { gpu } = scene.manifest;
	const facts: Fact[] = [
		["Kind", work ? scene.workLooks.kindTitle(work) : "Mixed or filtered work"],
		...streamFacts(gpu, stream),
		...timeFacts(label, run),
		...launchFacts(scene, label, run),
		...(run.launches > 1 ? [] : sizeFacts(run)),
	];
	if (label.group) facts.splice(1, 0, ["Launches", count(run.launches)]);
	if (run.remark) facts.push(["Remark", fullName(gpu.texts[run.remark])]);
	return facts;
}

function callFacts({ manifest, looks }: Scene, row: PlacedRow, label: Label, call: Call): Fact[] {
	const { gpu } = manifest;
	const duration = exactTime(call.endNs - call.startNs);
	const facts: Fact[] = [["Kind", looks[label.category].title]];

	if (row.caller) facts.push(["Thread", callerTitle(manifest, row.caller)]);
	if (call.stream !== undefined) facts.push(...streamFacts(gpu, gpu.streams[call.stream]));
	facts.push(["Start", exactTime(call.startNs)]);
	facts.push(["Duration", label.unfinished ? `at least ${duration}` : duration]);
	if (call.result) facts.push(["Result", `${call.result} ${cudaErrorName(call.result)}`.trim()]);
	// A profile gives the sizes with the run alone.
	return [...facts, ...sizeFacts(call).filter(([, value]) => value !== "unknown")];
}

function describeGap({ manifest }: Scene, row: PlacedRow, span: Span): Hover | undefined {
	const { startNs, endNs } = span;
	if (!row.stream || row.lane) return undefined;
	return {
		title: "No work recorded",
		look: LOOKS.streamIdle,
		facts: [
			...streamFacts(manifest.gpu, row.stream),
			["Start", exactTime(startNs)],
			["Duration", exactTime(endNs - startNs)],
		],
		remark: row.stream.lanes.length > 1 ? "The lanes below may have some." : "",
		place: { row, startNs, endNs },
	};
}

export function describeGpuSpan(scene: Scene, row: PlacedRow, span: Span): Hover | undefined {
	const { manifest, view, looks, workLooks } = scene;
	const details = readDetails(span.tile, span.item, manifest.labels);
	if (!details) return describeGap(scene, row, span);

	const { label, startNs, endNs } = span;
	const work = workOf(manifest.gpu, span.who);
	const remarks = remarksOn(label);
	const arrows: Arrow[] = arrowsOf(scene, row, details);
	const facts =
		"result" in details
			? callFacts(scene, row, label, details)
			: runFacts(scene, row.stream as Stream, label, details, work);

	if (endNs - startNs < view.nsPerPixel)
		remarks.push("Narrower than a pixel: zoom in to see each.");
	return {
		title: spanTitles(label, work)[0],
		look: row.stream ? workLooks.of(label.category, span.who) : looks[label.category],
		facts,
		remark: remarks.join(" "),
		fullName: work && work.name !== workTitle(work) ? fullName(work.name) : undefined,
		place: { row, startNs, endNs },
		arrows,
	};
}

export function hangTitle({ suspect }: Hang): string {
	return `Suspected hang${suspect ? `: ${shortName(suspect)}` : ""}`;
}

export function describeHang({ manifest: { gpu } }: Scene, hang: Hang): Hover {
	const named = (name: string | null): string => (name ? shortName(name) : "unknown");
	const suspects: Fact =
		hang.suspects > 1
			? [
					"Suspects",
					`${count(hang.suspects)}, ${named(hang.suspect)} to ${named(hang.lastSuspect)}`,
				]
			: ["Suspect", named(hang.suspect)];
	return {
		title: hangTitle(hang),
		look: { color: HANG_COLOR },
		facts: [
			...streamFacts(gpu, gpu.streams[hang.stream]),
			suspects,
			["Last finished", named(hang.lastFinished)],
			["Stuck since", exactTime(hang.sinceNs)],
			["Noticed after", exactTime(hang.noticedNs - hang.sinceNs)],
		],
		timeNs: hang.sinceNs,
		remark: hang.started ? "" : "The stream had not reached the suspect.",
	};
}
