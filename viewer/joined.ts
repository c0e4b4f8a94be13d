// SPDX-License-Identifier: BSD-3-Clause
// Several hosts' timelines as one source, so that the rest of the viewer takes them for one.
import type { Lanes, Work } from "./gpu-source";
import { Graft, type Rewrite, type Stock } from "./graft";
import * as tiles from "./graft-tiles";
import type { ListName, Track } from "./manifest";
import type { Label, Manifest, RowData, TileSource } from "./source";
import { lengthOf, type Stretch } from "./view";

/** A row's number in a search index is below the stride that keeps two hosts' rows apart. */
const ROW_STRIDE = 2 ** 24;

export interface Part {
	source: TileSource;
	host: string;
	/** When its time 0 is in the joined timeline. Not negative. */
	shiftNs: number;
}

function emptyLike({ categories, stacks }: Manifest): Manifest {
	const lists = Object.fromEntries(Object.keys(tiles.LISTS).map((name) => [name, []]));
	return {
		...{ file: "", host: "", kernel: "", cpuModel: "", damaged: false, categories },
		...{ durationNs: 0, events: 0, spans: 0, lost: 0, notes: [], hosts: [] },
		...{ labels: [], cpus: [], threads: [], tracks: [], stalls: [], findings: [] },
		lists: lists as unknown as Manifest["lists"],
		stacks: { ...stacks, tiles: [] },
		gpu: {
			...{ hiddenSpans: 0, texts: [], processes: [], devices: [] },
			...{ works: [], streams: [], callers: [], hangs: [] },
		},
	};
}

function later<T extends Stretch>({ shiftNs }: Graft, stretch: T): T {
	return { ...stretch, startNs: stretch.startNs + shiftNs, endNs: stretch.endNs + shiftNs };
}

/** With the indexes of its CPU and its thread, where it has them. */
function placed<T extends { cpu?: number; thread?: number }>({ first }: Graft, item: T): T {
	const { cpu, thread } = item;
	return {
		...item,
		cpu: cpu === undefined ? cpu : cpu + first.cpu,
		thread: thread === undefined ? thread : thread + first.thread,
	};
}

function laneRewrite({ kind }: Track, lane: number): Rewrite {
	const hasThreads = ["requests", "lock", "intervals"].includes(kind) || (kind === "queue" && lane);
	return hasThreads ? tiles.rowOfThreads : tiles.rowOfValues;
}

/** Since a list may be too long to spread into push(). */
function extend<T>(list: T[], more: T[], change: (item: T, index: number) => T): void {
	for (const [index, item] of more.entries()) list.push(change(item, index));
}

export class JoinedSource implements TileSource, Stock {
	readonly manifest: Manifest;
	rows = 0;
	private readonly readers: (() => Promise<Uint8Array>)[] = [];
	private readonly labels = new Map<string, number>();
	/** The hosts that have each. */
	private readonly notes = new Map<string, Set<string>>();
	private readonly works = new Map<string, number>();

	/** The wall clock is the first part's. */
	constructor(parts: Part[]) {
		const [{ source, shiftNs }] = parts;
		const { wallMs, wallNs = 0, kernel, cpuModel } = source.manifest;
		this.manifest = { ...emptyLike(source.manifest), kernel, cpuModel };
		if (wallMs !== undefined) {
			const earlierMs = Math.ceil(shiftNs / 1e6);
			this.manifest.wallMs = wallMs - earlierMs;
			this.manifest.wallNs = wallNs + earlierMs * 1e6 - shiftNs;
		}
		for (const part of parts) {
			const graft = new Graft(part.source, part.shiftNs, this);
			this.addFacts(graft, part.host);
			this.addRows(graft, part.host);
			this.addGpu(graft, part.host);
			this.addLists(graft);
			this.addFindings(graft);
			this.rows += ROW_STRIDE;
		}
		this.manifest.notes = [...this.notes].map(
			([note, hosts]) => `${[...hosts].join(", ")}: ${note}`,
		);
		this.manifest.findings.sort((a, b) => lengthOf(b) - lengthOf(a));
	}

	read(tile: number): Promise<Uint8Array> {
		return this.readers[tile]();
	}

	addTile(read: () => Promise<Uint8Array>): number {
		return this.readers.push(read) - 1;
	}

	readonly labelOf = (label: Label): number => {
		const key = JSON.stringify(label);
		const index = this.labels.get(key) ?? this.manifest.labels.push(label) - 1;
		this.labels.set(key, index);
		return index;
	};

	readonly workOf = (work: Work): number => {
		const { works } = this.manifest.gpu;
		const key = `${work.kind} ${work.name}`;
		const index = this.works.get(key) ?? works.push({ ...work, measuredNs: 0 }) - 1;
		this.works.set(key, index);
		works[index].measuredNs += work.measuredNs;
		return index;
	};

	private addFacts({ source: { manifest: own }, shiftNs }: Graft, host: string): void {
		const all = this.manifest;
		all.hosts = [...new Set([...(all.hosts ?? []), host])];
		all.durationNs = Math.max(all.durationNs, shiftNs + own.durationNs);
		all.events += own.events;
		all.spans += own.spans;
		all.lost = all.lost === null || own.lost === null ? null : all.lost + own.lost;
		all.damaged ||= own.damaged;
		all.fromTracepoints ||= own.fromTracepoints;
		all.stacks.recorded ||= own.stacks.recorded;
		all.stacks.sampleNs ||= own.stacks.sampleNs;
		for (const note of own.notes)
			this.notes.set(note, (this.notes.get(note) ?? new Set()).add(host));
	}

	private addRows(graft: Graft, host: string): void {
		const [all, own] = [this.manifest, graft.source.manifest];
		const row = <T extends RowData>(data: T, rewrite: Rewrite): T => ({
			...data,
			host,
			window: later(graft, { startNs: 0, endNs: own.durationNs }),
			tile: data.tile === undefined ? undefined : graft.tile(data.tile, rewrite),
		});
		extend(all.cpus, own.cpus, (cpu, number) => ({ ...row(cpu, tiles.rowOfThreads), number }));
		extend(all.threads, own.threads, (thread) => row(thread, tiles.rowOfCpus));
		extend(all.tracks, own.tracks, (track) => ({
			...placed(graft, track),
			name: (track.cpu ?? track.thread) === undefined ? `${track.name} on ${host}` : track.name,
			lanes: track.lanes.map((tile, lane) => graft.tile(tile, laneRewrite(track, lane))),
		}));
	}

	private addGpu(graft: Graft, host: string): void {
		const [all, own, { first, shiftNs }] = [this.manifest.gpu, graft.source.manifest.gpu, graft];
		const lanes = <T extends Lanes>(row: T): T => ({
			...row,
			process: row.process + first.process,
			lanes: row.lanes.map((tile) => graft.tile(tile, tiles.rowOfWorks)),
		});
		all.hiddenSpans += own.hiddenSpans;
		extend(all.texts, own.texts, (text) => text);
		extend(all.devices, own.devices, (device) => device);
		extend(all.processes, own.processes, (process) => ({ ...process, host }));
		extend(all.streams, own.streams, (row) => ({
			...lanes(row),
			device: row.device + first.device,
		}));
		extend(all.callers, own.callers, (row) => ({
			...lanes(row),
			who: graft.counted("thread", row.who),
		}));
		extend(all.hangs, own.hangs, (hang) => ({
			...hang,
			stream: hang.stream + first.stream,
			sinceNs: hang.sinceNs + shiftNs,
			noticedNs: hang.noticedNs + shiftNs,
		}));
	}

	private addLists(graft: Graft): void {
		const [all, own] = [this.manifest, graft.source.manifest];
		for (const name of Object.keys(tiles.LISTS) as ListName[]) {
			extend(all.lists[name], own.lists[name], (extent) => ({
				...later(graft, extent),
				tile: graft.tile(extent.tile, tiles.LISTS[name]),
			}));
		}
		extend(all.stacks.tiles, own.stacks.tiles, (tile) => graft.tile(tile, tiles.unchanged));
	}

	private addFindings(graft: Graft): void {
		const [all, own] = [this.manifest, graft.source.manifest];
		extend(all.stalls, own.stalls, (stall) => ({
			...later(graft, placed(graft, stall)),
			label: graft.labels[stall.label],
		}));
		extend(all.findings, own.findings, (finding) => ({
			...later(graft, placed(graft, finding)),
			causes: finding.causes.map((cause) => placed(graft, cause)),
			pathTile: graft.tile(finding.pathTile, tiles.path),
		}));
	}
}
