// SPDX-License-Identifier: BSD-3-Clause
// What each row is called.
import {
	capital,
	count,
	cpuNumber,
	percent,
	printable,
	roughTime,
	threadName,
	threadTitle,
} from "./format";
import {
	callerTitle,
	deviceModel,
	deviceTitle,
	processTag,
	processTitle,
	streamTitle,
} from "./gpu-names";
import type { Caller, Stream } from "./gpu-source";
import type { Row, Section } from "./layout";
import type { Manifest, Thread, Track } from "./manifest";

export interface RowTitle {
	/** Empty for a further lane. */
	name: string;
	/** Of a thread or a process. */
	id?: number;
	aside?: string;
	/** How busy it is in the whole trace, or the like. */
	figure?: string;
	/** Says all that at length. */
	tip?: string;
}

const FURTHER_LANES: Partial<Record<Track["kind"], string>> = {
	requests: "at the same time",
	queue: "queued",
	lock: "waiting",
};

function shareOfTrace({ durationNs }: Manifest, busyNs: number): string {
	return busyNs ? percent(busyNs, durationNs || 1) : "";
}

function ofStream({ gpu, durationNs }: Manifest, stream: Stream): RowTitle {
	const { busyNs, measuredNs, unfinished } = stream;
	const [device, process] = [gpu.devices[stream.device], gpu.processes[stream.process]];
	const share = `${unfinished || measuredNs < busyNs ? "~" : ""}${percent(busyNs, durationNs || 1)}`;
	let tip = `Stream ${stream.id} of ${processTitle(process)} on ${deviceTitle(device)}: `;
	tip += `${roughTime(measuredNs)} of measured work in the whole trace`;
	if (measuredNs < busyNs) tip += `, and an estimated ${roughTime(busyNs - measuredNs)}`;
	if (unfinished) tip += ", and work that was not seen to finish";
	return {
		name: streamTitle(gpu, stream),
		aside: `${processTag(process)} · ${deviceModel(device)}`,
		figure: unfinished && !busyNs ? "unknown" : share,
		tip,
	};
}

function ofCaller(manifest: Manifest, caller: Caller): RowTitle {
	const aside = callerTitle(manifest, caller);
	const calls = caller.collectives ? "collectives" : "CUDA calls";
	return {
		name: capital(calls),
		aside,
		figure: percent(caller.busyNs, manifest.durationNs || 1),
		tip: `${aside}: in ${calls} for ${roughTime(caller.busyNs)} of the whole trace`,
	};
}

function ofThread(manifest: Manifest, thread: Thread): RowTitle {
	const cgroup = thread.cgroup ? `, cgroup ${printable(thread.cgroup)}` : "";
	const whose = `${threadTitle(thread)}, process ${thread.pid ?? "unknown"}${cgroup}`;
	return {
		name: threadName(thread),
		id: thread.tid,
		aside: thread.host && printable(thread.host),
		figure: shareOfTrace(manifest, thread.busyNs),
		tip: `${whose}: ran for ${roughTime(thread.busyNs)} of the whole trace`,
	};
}

function ofTrack({ name, kind, peak, busyNs }: Track): RowTitle {
	const title = { name: printable(name), tip: printable(name) };
	if (kind === "queue" && peak !== undefined) return { ...title, figure: `peak ${count(peak)}` };
	if (kind !== "lock" || !busyNs) return title;
	const waited = roughTime(busyNs);
	const tip = `${title.name}: threads waited ${waited} for it in all`;
	return { ...title, aside: `waited ${waited}`, tip };
}

/** The figure of some CPUs is their mean, and that of a process is in CPUs: 200% is two. */
function ofGroup(manifest: Manifest, row: Row, folded: boolean): RowTitle {
	const { group, data, children = [], members = [] } = row;
	const { name = "", pid } = group ?? {};
	const ofCpus = children[0].cpu !== undefined;
	const size = `${count(children.length)} ${ofCpus ? "CPUs" : "threads"}`;
	const partly = members.length < children.length;
	const part = partly && folded && `${members.length} of ${count(children.length)}`;
	let tip = `${name}${pid === undefined ? "" : `, process ${pid}`}: ${size}, `;
	tip += `which ran for ${roughTime(data.busyNs)} in all`;
	if (partly) tip += `. Folded, it shows the ${members.length} that are busiest in view`;
	return {
		name,
		id: pid,
		aside: ofCpus && !part ? "" : `· ${part || size}`,
		figure: shareOfTrace(manifest, ofCpus ? data.busyNs / children.length : data.busyNs),
		tip,
	};
}

export function rowTitle(manifest: Manifest, row: Row, folded = false): RowTitle {
	if (row.lane) {
		const aside = row.stream ? "overlapping" : row.track && FURTHER_LANES[row.track.kind];
		return { name: "", aside: aside ?? "nested" };
	}
	if (row.group) return ofGroup(manifest, row, folded);
	if (row.request)
		return { name: `Request #${row.request.id}`, figure: roughTime(row.data.busyNs) };
	if (row.track) return ofTrack(row.track);
	if (row.stream) return ofStream(manifest, row.stream);
	if (row.caller) return ofCaller(manifest, row.caller);
	if (row.thread) return ofThread(manifest, row.thread);
	const name = `CPU ${cpuNumber(manifest, row.cpu as number)}`;
	return {
		name,
		figure: shareOfTrace(manifest, row.data.busyNs),
		tip: `${name}: busy for ${roughTime(row.data.busyNs)} of the whole trace`,
	};
}

/** For running text: "redis-server (99)". A further lane goes by its first. */
export function rowName(manifest: Manifest, row: Row): string {
	const { name, id, aside } = rowTitle(manifest, { ...row, lane: 0 });
	if (row.caller) return `${name} of ${aside}`;
	return id === undefined ? name : `${name} (${id})`;
}

/** What the filter looks in. Some CPUs together have only the names of each. */
export function searchText(manifest: Manifest, row: Row): string {
	const { thread, group, children, track } = row;
	if (group && children?.[0].cpu !== undefined) return "";
	const { name, id, aside } = rowTitle(manifest, row);
	const more = [thread?.pid, thread?.nsTid, thread?.nsPid, thread?.cgroup, track?.kind];
	return [name, id, group ? "" : aside, ...more].join("\n");
}

export function sectionTitle(section: Section): string {
	return section.count === undefined ? section.title : `${section.title} (${count(section.count)})`;
}
