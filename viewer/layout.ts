// SPDX-License-Identifier: BSD-3-Clause
// Which rows there are, and where. Heights are CSS pixels from the top of the first section.
import { gpuSections, laneRows } from "./gpu-layout";
import type { Caller, Stream } from "./gpu-source";
import type { Hover } from "./hover";
import { threadColor } from "./palette";
import type { Scene } from "./scene";
import type { Manifest, RowData, Thread } from "./source";

/** A row is a band of spans. A CPU's has a strip above it, which names the running thread. */
export const BAND_HEIGHT = 20;
export const STRIP_HEIGHT = 15;
export const SECTION_HEIGHT = 26;
const CPU_GAP = 8;
const THREAD_GAP = 3;
/** Between a process's streams and its calls. */
const ARROW_ROOM = 22;

/** A row that some part adds, such as a request's or a queue's. */
export interface Custom {
	name: string;
	/** Fainter, after the name. */
	aside?: string;
	/** At the right, such as a duration. */
	figure?: string;
	/** Shown on pointing at the name. */
	tip?: string;
	/** Of its band, if not the usual. */
	height?: number;
	/** Without these, the row's `data` is drawn and described like a thread's. */
	draw?(scene: Scene, row: PlacedRow, canvasTop: number): void;
	hoverAt?(scene: Scene, row: PlacedRow, x: number): Hover | undefined;
}

export interface Row {
	/** Names it in the address: letters, digits and dots, and unique in the page. */
	key: string;
	custom?: Custom;
	/** Rows that unfold below it. */
	children?: Row[];
	data: RowData;
	cpu?: number;
	thread?: Thread;
	stream?: Stream;
	caller?: Caller;
	/** A stream or a caller has further rows for what overlaps. */
	lane?: number;
	/** Both are undefined while its section is closed. */
	top?: number;
	bandTop?: number;
	/** The user picks these. The strip may have no height. */
	bandHeight?: number;
	stripHeight?: number;
}

export type PlacedRow = Row & Required<Pick<Row, "top" | "bandTop" | "bandHeight" | "stripHeight">>;

export function bandHeightOf(row: Row): number {
	return row.bandHeight ?? BAND_HEIGHT;
}

export interface NewSection {
	key: string;
	title: string;
	rows: Row[];
	open: boolean;
	/** Whether it goes above the CPUs, or between them and the threads. */
	aboveCpus?: boolean;
}

export interface Section {
	title: string;
	rows: Row[];
	open: boolean;
	top: number;
	gpu?: boolean;
}

export class Layout {
	readonly cpus: Row[];
	readonly threads: Row[];
	/** The lanes of each. */
	readonly streams: Row[][];
	readonly callers: Row[][];
	/** It comes first, since a stalled thread is among the least busy. */
	readonly triggered?: Row;
	readonly sections: Section[];
	readonly threadColors = new Map<Thread, number>();
	height = 0;
	private placed: PlacedRow[] = [];

	constructor(manifest: Manifest) {
		this.cpus = manifest.cpus.map((data, cpu) => ({ key: `c${cpu}`, data, cpu }));
		this.threads = manifest.threads.map((thread, i) => ({ key: `t${i}`, data: thread, thread }));

		const { streams, callers, hangs } = manifest.gpu;
		const hung = new Set(hangs.map((hang) => streams[hang.stream]));
		this.streams = streams.map((stream, i) =>
			laneRows(`s${i}`, stream, { stream }, hung.has(stream)),
		);
		this.callers = callers.map((caller, i) => laneRows(`a${i}`, caller, { caller }));

		const alive = manifest.threads
			.map((thread, index) => ({ thread, row: this.threads[index] }))
			.filter(({ thread }) => thread.tile !== undefined)
			.sort((a, b) => b.thread.busyNs - a.thread.busyNs || a.thread.tid - b.thread.tid);
		for (const [rank, { thread }] of alive.entries()) {
			this.threadColors.set(thread, threadColor(rank));
		}
		const { trigger } = manifest;
		this.triggered = alive.find(({ row }) => row === this.threads[trigger?.thread ?? -1])?.row;
		const itsCpu = this.cpus.filter(({ cpu }) => cpu === trigger?.cpu).map((row) => ({ ...row }));
		const rows = alive.map(({ row }) => row).filter((row) => row !== this.triggered);
		const section = (title: string, members: Row[], open: boolean): Section[] =>
			members.length ? [{ title, rows: members, open, top: 0 }] : [];
		this.sections = [
			...section(
				itsCpu.length ? "Trigger's thread and CPU" : "Trigger's thread",
				this.triggered ? [this.triggered, ...itsCpu] : [],
				true,
			),
			...gpuSections(manifest, this),
			...section("CPUs", this.cpus, true),
			...section(
				"Threads, busiest first",
				rows.filter((row) => row.data.busyNs),
				true,
			),
			...section(
				"Threads that never ran",
				rows.filter((row) => !row.data.busyNs),
				false,
			),
		];
		this.place();
	}

	addSection({ title, rows, open, aboveCpus }: NewSection): void {
		const cpus = this.sections.findIndex((section) => section.rows === this.cpus);
		if (rows.length)
			this.sections.splice(cpus + (aboveCpus ? 0 : 1), 0, { title, rows, open, top: 0 });
		this.place();
	}

	/** With `all`, the other sections follow it. */
	toggle(section: Section, all: boolean): void {
		const open = !section.open;
		for (const each of all ? this.sections : [section]) each.open = open;
		this.place();
	}

	/** Opens the section that `row` is in. */
	reveal(row: Row): void {
		for (const section of this.sections) section.open ||= section.rows.includes(row);
		this.place();
	}

	rowsBetween(top: number, bottom: number): PlacedRow[] {
		return this.placed.filter((row) => row.bandTop + row.bandHeight > top && row.top <= bottom);
	}

	/** The row of a thread, by the number that tiles give it. */
	threadRow(who: number): Row | undefined {
		return who ? this.threads[who - 1] : undefined;
	}

	private place(): void {
		let y = 0;
		this.placed = [];
		for (const section of this.sections) {
			section.top = y;
			y += SECTION_HEIGHT;
			for (const [i, row] of section.rows.entries()) {
				row.top = row.bandTop = undefined;
				if (!section.open) continue;
				if (!row.stream && section.rows[i - 1]?.stream) y += ARROW_ROOM;
				const isCpu = row.cpu !== undefined;
				const stripHeight = isCpu ? STRIP_HEIGHT : 0;
				const bandHeight = row.custom?.height ?? BAND_HEIGHT;
				const bandTop = y + stripHeight;
				this.placed.push(Object.assign(row, { top: y, bandTop, bandHeight, stripHeight }));
				y = bandTop + bandHeight + (isCpu ? CPU_GAP : THREAD_GAP);
			}
		}
		this.height = y;
	}
}
