// SPDX-License-Identifier: BSD-3-Clause
// A section for each process that uses a GPU: its streams, and the threads that feed them.
import { capital } from "./format";
import { deviceTitle, processTitle } from "./gpu-names";
import type { Caller, Stream } from "./gpu-source";
import type { Row, Section } from "./layout";
import type { RowSet } from "./row-set";

const MOST_OPEN_RANKS = 8;

/** The first lane of each, by process. The other lanes follow it, and so does `last`. */
function byProcess(owners: Row[][], last: (first: Row) => Row[] = () => []): Map<number, Row[]> {
	const rows = new Map<number, Row[]>();
	for (const [first, ...rest] of owners) {
		const owner = first?.stream ?? first?.caller;
		if (!owner) continue;
		first.followers = [...rest, ...last(first)];
		if (!rows.get(owner.process)?.push(first)) rows.set(owner.process, [first]);
	}
	return rows;
}

/**
 * In order of rank. Each has its streams by number, then its callers, busiest first.
 * If some ranks lead, they come first and many others are folded.
 */
export function gpuSections(set: RowSet): Section[] {
	const { processes, devices } = set.manifest.gpu;
	const callingCuda = new Set(
		set.manifest.gpu.callers.flatMap((each) =>
			each.lanes.length && !each.collectives ? each.who : [],
		),
	);
	const kernelSide = ({ key, caller }: Row): Row[] => {
		const { who, collectives } = caller as Caller;
		const thread = set.threadRow(who)?.thread;
		const isBelowCalls = collectives && callingCuda.has(who);
		return thread?.tile === undefined || isBelowCalls
			? []
			: [{ key: `${key}.t`, data: thread, thread }];
	};
	const allStreams = byProcess(set.streams);
	const allCallers = byProcess(set.callers, kernelSide);
	const deviceOf = (row: Row) => devices[(row.stream as Stream).device];
	const idOf = (row: Row): number => (row.stream as Stream).id;
	const { leadingRanks = [] } = set.manifest;
	const leadOf = (index: number): number => leadingRanks.indexOf(processes[index].rank ?? -1);
	const rankOf = (index: number): number =>
		leadOf(index) < 0
			? (processes[index].rank ?? Number.MAX_SAFE_INTEGER)
			: leadOf(index) - leadingRanks.length;

	return [...processes.keys()]
		.sort((a, b) => rankOf(a) - rankOf(b) || processes[a].pid - processes[b].pid)
		.map((process): Section => {
			const streams = allStreams.get(process) ?? [];
			const callers = allCallers.get(process) ?? [];
			streams.sort((a, b) => deviceOf(a).number - deviceOf(b).number || idOf(a) - idOf(b));
			callers.sort((a, b) => b.data.busyNs - a.data.busyNs);
			const used = [...new Set(streams.map(deviceOf))];
			const { hostbound, host } = processes[process];
			const on = used.length ? `${host ? "," : " on"} ${used.map(deviceTitle).join(", ")}` : "";
			const title = processTitle(processes[process]);
			return {
				key: `gpu${process}`,
				title: hostbound ? capital(title) : `CUDA: ${title}${on}`,
				children: [...streams, ...callers],
				open: !leadingRanks.length || processes.length <= MOST_OPEN_RANKS || leadOf(process) >= 0,
				wide: true,
			};
		});
}
