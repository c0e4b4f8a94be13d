// SPDX-License-Identifier: BSD-3-Clause
// A section for each process that uses a GPU: its streams, and the threads that feed them.
import { deviceTitle, processTitle } from "./gpu-names";
import type { Lanes, Stream } from "./gpu-source";
import type { Layout, Row, Section } from "./layout";
import type { Manifest } from "./source";

type GpuLanes = Pick<Layout, "streams" | "callers">;

/** A stream with a hang gets a row even if it has no run. */
export function laneRows(
	key: string,
	owner: Lanes,
	fields: Partial<Row>,
	atLeastOne = false,
): Row[] {
	const tiles = owner.lanes.length || !atLeastOne ? owner.lanes : [undefined];
	return tiles.map((tile, lane) => ({
		...fields,
		key: `${key}.${lane}`,
		data: { tile, busyNs: owner.busyNs },
		lane,
	}));
}

/** Its streams by number, then its callers, busiest first. Under each is its kernel's side. */
function rowsOf({ gpu, threads }: Manifest, process: number, lanes: GpuLanes): Row[] {
	const own = <T extends Lanes>(owners: T[], rows: Row[][]): { owner: T; rows: Row[] }[] =>
		owners
			.map((owner, index) => ({ owner, rows: rows[index] }))
			.filter(({ owner }) => owner.process === process);
	const device = (stream: Stream): number => gpu.devices[stream.device].number;
	const streams = own(gpu.streams, lanes.streams)
		.sort((a, b) => device(a.owner) - device(b.owner) || a.owner.id - b.owner.id)
		.flatMap(({ rows }) => rows);
	const callers = own(gpu.callers, lanes.callers)
		.sort((a, b) => b.owner.busyNs - a.owner.busyNs)
		.flatMap(({ owner, rows }) => {
			const thread = owner.who ? threads[owner.who - 1] : undefined;
			return thread?.tile === undefined
				? rows
				: [...rows, { key: `t${owner.who - 1}.${process}`, data: thread, thread }];
		});
	return [...streams, ...callers];
}

/** In order of rank. */
export function gpuSections(manifest: Manifest, lanes: GpuLanes): Section[] {
	const { processes, devices } = manifest.gpu;
	const rankOf = (index: number): number => processes[index].rank ?? Number.MAX_SAFE_INTEGER;
	return [...processes.keys()]
		.sort((a, b) => rankOf(a) - rankOf(b) || processes[a].pid - processes[b].pid)
		.map((process): Section => {
			const rows = rowsOf(manifest, process, lanes);
			const used = new Set(rows.flatMap(({ stream }) => (stream ? [devices[stream.device]] : [])));
			const on = used.size ? ` on ${[...used].map(deviceTitle).join(", ")}` : "";
			return {
				title: `CUDA: ${processTitle(processes[process])}${on}`,
				rows,
				open: true,
				top: 0,
				gpu: true,
			};
		})
		.filter(({ rows }) => rows.length);
}
