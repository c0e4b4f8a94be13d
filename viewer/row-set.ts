// SPDX-License-Identifier: BSD-3-Clause
// A row for each CPU, thread, stream, caller and track, wherever the sections then put it.

import type { Row } from "./layout";
import type { Manifest, RowData, Track } from "./manifest";

/** A track with more lanes than this starts folded, and so do more tracks of CPUs than this. */
const FEW = 8;

/** The thread that the page opens on. It comes first, since a stalled one is among the least busy. */
export interface Focus {
	/** As in "Trigger's thread". */
	whose: string;
	thread?: number;
	cpu?: number;
}

/** With `atLeastOne`, there is a row even if there are no spans. */
function laneRows(
	key: string,
	{ lanes, busyNs }: { lanes: number[] } & RowData,
	fields: Partial<Row>,
	atLeastOne = false,
): Row[] {
	const tiles = lanes.length || !atLeastOne ? lanes : [undefined];
	return tiles.map((tile, lane) => ({
		...fields,
		key: `${key}.${lane}`,
		data: { tile, busyNs },
		lane,
	}));
}

export class RowSet {
	readonly cpus: Row[];
	readonly threads: Row[];
	/** The lanes of each. */
	readonly streams: Row[][];
	readonly callers: Row[][];
	readonly tracks: Row[][];
	/** Those that live in the window, busiest first. */
	readonly threadsByWork: Row[];
	readonly focused?: Row;
	/** Threads that have been brought together at the top. */
	featured = { title: "", rows: [] as Row[] };
	/** Requests that have been given rows of their own. */
	requests: Row[] = [];

	constructor(
		readonly manifest: Manifest,
		readonly focus: Focus | undefined,
	) {
		const { streams, callers, hangs } = manifest.gpu;
		const hung = new Set(hangs.map((hang) => hang.stream));
		this.cpus = manifest.cpus.map((data, cpu) => ({ key: `c${cpu}`, data, cpu }));
		this.threads = manifest.threads.map((thread, i) => ({ key: `t${i}`, data: thread, thread }));
		this.streams = streams.map((stream, i) => laneRows(`s${i}`, stream, { stream }, hung.has(i)));
		this.callers = callers.map((caller, i) => laneRows(`a${i}`, caller, { caller }));
		this.tracks = manifest.tracks.map((track, i) => laneRows(`k${i}`, track, { track }));
		this.threadsByWork = this.threads
			.filter(({ data }) => data.tile !== undefined)
			.sort((a, b) => b.data.busyNs - a.data.busyNs || (a.thread?.tid ?? 0) - (b.thread?.tid ?? 0));

		const focused = this.threads[focus?.thread ?? -1];
		if (focused?.data.tile !== undefined) this.focused = focused;
		this.hangTracks();
	}

	/** The row of a thread, by the number that tiles give it. */
	threadRow(who: number): Row | undefined {
		return who ? this.threads[who - 1] : undefined;
	}

	/** The first lane of each such track that is no CPU's or thread's. */
	tracksOfKind(kind: Track["kind"]): Row[] {
		return this.tracks.flatMap(([first]) =>
			first?.track?.kind === kind && !this.ownerOf(first.track) ? [first] : [],
		);
	}

	private ownerOf({ cpu, thread }: Track): Row | undefined {
		return this.cpus[cpu ?? -1] ?? this.threads[thread ?? -1];
	}

	/** Puts further lanes under the first, and that under its CPU or thread. */
	private hangTracks(): void {
		const fewOnCpus = this.manifest.tracks.filter(({ cpu }) => cpu !== undefined).length <= FEW;
		for (const [first, ...rest] of this.tracks) {
			if (!first?.track) continue;
			if (rest.length) Object.assign(first, { children: rest, open: rest.length < FEW });
			const owner = this.ownerOf(first.track);
			if (!owner) continue;
			owner.children = [...(owner.children ?? []), first];
			owner.open = fewOnCpus || owner.cpu === undefined;
		}
	}
}
