// SPDX-License-Identifier: BSD-3-Clause
// What is on a track, in words: an interval, a gauge's value, an idle state or stolen time.
import type { Fact } from "./dom";
import { cpuNumber, exactTime, printable, roughTime } from "./format";
import { type Gauge, Readings } from "./gauge";
import type { Hover } from "./hover";
import { intervalOf } from "./interval";
import type { PlacedRow, Row } from "./layout";
import type { Label } from "./manifest";
import type { Span } from "./query";
import type { Scene } from "./scene";
import { gaugeText, labelText, whoTitle } from "./span-names";
import type { Stretch } from "./view";
import { walk } from "./walk";

function timeFacts({ startNs, endNs }: Stretch, label: Label): Fact[] {
	const atLeast = label.unbegun || label.unfinished ? "at least " : "";
	return [
		["Start", label.unbegun ? "before the trace" : exactTime(startNs)],
		["Duration", `${atLeast}${exactTime(endNs - startNs)}`],
	];
}

function intervalFacts(scene: Scene, row: Row, span: Span): Fact[] {
	const { manifest } = scene;
	const { label, who } = span;
	const whole = intervalOf(scene, row, span);
	if (!whole) return [];
	const { id, other } = whole;
	const thread: Fact[] = who ? [["Thread", whoTitle(manifest, who)]] : [];
	const times = timeFacts(span, label);
	const lock: Fact = ["Lock", `0x${id.toString(16)}`];

	switch (whole.label.interval) {
		case "request":
			return [
				...(label.interval === "work" ? thread : []),
				...times,
				["Request", `${printable(whole.label.name)} ${id}`.trim()],
				...timeFacts(whole, whole.label).map(
					([term, value]): Fact => [`Its ${term.toLowerCase()}`, value],
				),
			];
		case "work":
			return [...thread, ...times, ["Request", String(id)]];
		case "queued":
			return [
				...times,
				["Request", String(id)],
				["Put by", whoTitle(manifest, other)],
				["Taken by", label.unfinished ? "not within the trace" : whoTitle(manifest, who)],
			];
		case "lockWanted":
			return [...thread, ...times, lock, ["Held by", whoTitle(manifest, other)]];
		case "lockHeld":
			return [...thread, ...times, lock];
		default:
			if (!other || other === who) return [...thread, ...times];
			return [
				["Begun by", whoTitle(manifest, other)],
				["Ended by", whoTitle(manifest, who)],
				...times,
			];
	}
}

/** Undefined for a gap. */
export function describeTrackSpan(scene: Scene, row: Row, span: Span): Hover | undefined {
	const { label, startNs, endNs } = span;
	const look = scene.looks[label.category];
	if (!look.title) return undefined;
	const { gauge, name } = scene.manifest.categories[label.category];
	const cpu: Fact[] =
		row.track?.cpu === undefined ? [] : [["CPU", cpuNumber(scene.manifest, row.track.cpu)]];
	const facts = label.interval
		? intervalFacts(scene, row, span)
		: [...cpu, ...timeFacts(span, label)];
	return {
		title: gauge ? gaugeText(name, span.who) : labelText(label),
		look,
		facts: [["Kind", look.title], ...facts],
		remark: look.stripes === undefined ? "" : `${look.meaning}.`,
		place: { row: row as PlacedRow, startNs, endNs },
		span,
	};
}

export function describeReading(
	scene: Scene,
	row: PlacedRow,
	gauge: Gauge,
	{ startNs, endNs }: Stretch,
): Hover | undefined {
	const readings = new Readings(gauge, 1);
	const column = (timeNs: number): number => (timeNs - startNs) / (endNs - startNs);
	const look = scene.looks[gauge.category];
	walk(scene.store, row.data, startNs, endNs, {
		opens: (_grainNs, cut) => cut,
		visit: (tile, item, fromNs, toNs) => readings.add(tile, item, column(fromNs), column(toNs)),
	});
	const value = readings.at(0);
	if (value === undefined) return undefined;
	return {
		title: gaugeText(gauge.name, value),
		look,
		facts: [
			["Kind", look.title],
			["Start", exactTime(startNs)],
		],
		remark: `The ${gauge.showsMost ? "most" : "mean"} in ${roughTime(endNs - startNs)}. Zoom in to see each.`,
		place: { row, startNs, endNs },
	};
}
