// SPDX-License-Identifier: BSD-3-Clause
// What postproc/html/job_page.c and job_grid.c write. Times count from the job's start.
import { readFrame } from "./columns";
import { printable, roughTime } from "./format";
import type { Stretch } from "./view";

/** Null is unknown. A rank, step, file or host goes by its index, and has a `number` or a name. */
export interface JobManifest {
	folder: string;
	stepPattern: string | null;
	name: string | null;
	stepSource: "none" | "marked" | "inferred";
	worldSize: number;
	mostBytes: number;
	usualStepNs: number | null;
	clockErrorNs: number | null;
	answer: string | null;
	problems: string[];
	notes: string[];
	hosts: { name: string | null; errorNs: number | null; driftPpb: number }[];
	fileHosts: number[];
	ranks: Rank[];
	stragglers: number[];
	/** The page may have only some. */
	allSteps: number;
	steps: Step[];
	precision: number;
	/** Less than the first gets no colour, and less than the second is stored as 0. */
	noiseNs: number;
	leastNs: number;
	opening?: Place;
	hangs: Hang[];
	/** Some timeline had no room. */
	isFull: boolean;
	/** Their tiles follow the grid's. */
	excerpts: Excerpt[];
}

export interface Rank {
	number: number;
	file: number;
	costNs: number | null;
	lateSteps?: number;
	cause?: string;
}

export interface Step extends Stretch {
	number: number;
	costNs: number | null;
	worst: number | null;
}

export interface Place {
	rank: number;
	step: number;
}

/** The rank that never arrived. */
export interface Hang extends Place {
	ns: number;
	doing: string | null;
	waiters: number[];
}

export interface Excerpt {
	file: number;
	/** Its own time 0. */
	startNs: number;
	/** That it was cut for, unless it is the whole file. */
	step?: number;
}

const MEASURES = ["duration", "cost", "late", "waited", "relayed"] as const;
export type Measure = (typeof MEASURES)[number];

function quoted(word: string): string {
	return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export class Job {
	/** By rank and then step. They sort as their times do, and 0 is unknown. */
	readonly codes: Record<Measure, Uint16Array>;
	/** Twice one more than the rank that it waited for, plus 1 if it stands out. */
	private readonly links: Uint32Array;
	/** By cell. */
	readonly stuck = new Map<number, Hang>();

	constructor(
		readonly manifest: JobManifest,
		grid: Uint8Array,
	) {
		const { count: cells, columns } = readFrame(grid);
		const codes = MEASURES.map(() => new Uint16Array(cells));
		this.links = new Uint32Array(cells);
		for (let i = 0; i < cells; i++) {
			codes[0][i] = columns[0].next();
			if (!codes[0][i]) continue;
			for (let each = 1; each < codes.length; each++) codes[each][i] = columns[each].next();
			this.links[i] = columns[codes.length].next();
		}
		this.codes = Object.fromEntries(MEASURES.map((name, i) => [name, codes[i]])) as Job["codes"];
		for (const hang of manifest.hangs) {
			for (const rank of hang.waiters) this.stuck.set(this.cellOf({ rank, step: hang.step }), hang);
		}
	}

	cellOf({ rank, step }: Place): number {
		return rank * this.manifest.steps.length + step;
	}

	nsOfCode(code: number): number {
		const unit = 2 ** this.manifest.precision;
		const dropped = Math.max(0, Math.floor((code - 1) / unit) - 1);
		return (code - 1 - dropped * unit) * 2 ** dropped;
	}

	ns(measure: Measure, place: Place): number | undefined {
		const code = this.codes[measure][this.cellOf(place)];
		return code ? this.nsOfCode(code) : undefined;
	}

	get noiseNs(): number {
		return this.manifest.noiseNs;
	}

	standsOut(cell: number): boolean {
		return (this.links[cell] & 1) === 1;
	}

	hasHung({ rank, step }: Place): boolean {
		return this.manifest.hangs.some((hang) => hang.rank === rank && hang.step === step);
	}

	/** The hang that the rank is stuck behind. */
	stuckIn(place: Place): Hang | undefined {
		return this.stuck.get(this.cellOf(place));
	}

	/** Undefined unless the wait was more than jitter. */
	waitedFor(place: Place): number | undefined {
		const hang = this.stuckIn(place);
		if (hang) return hang.rank;
		const link = this.links[this.cellOf(place)] >>> 1;
		return link && (this.ns("waited", place) ?? 0) >= this.noiseNs ? link - 1 : undefined;
	}

	/** The rank that was late, as seen from a cell. */
	lateRank(place: Place): number | undefined {
		if (this.hasHung(place) || this.standsOut(this.cellOf(place))) return place.rank;
		return this.waitedFor(place) ?? this.manifest.steps[place.step].worst ?? undefined;
	}

	hostOfFile(file: number): string {
		return printable(this.manifest.hosts[this.manifest.fileHosts[file]].name ?? "unknown");
	}

	/** "rank 5 on node2". */
	rankTitle(rank: number): string {
		const { number, file } = this.manifest.ranks[rank];
		return `rank ${number} on ${this.hostOfFile(file)}`;
	}

	stepTitle(step: number): string {
		const { stepSource, steps } = this.manifest;
		if (stepSource === "none") return "the whole run";
		return `${stepSource === "inferred" ? "inferred " : ""}step ${steps[step].number}`;
	}

	timeText(measure: Measure, place: Place): string {
		const { leastNs } = this.manifest;
		const ns = this.ns(measure, place);
		const hang = this.stuckIn(place);
		if (measure === "duration" && (hang || this.hasHung(place))) return "it never ended";
		if (measure === "waited" && hang) return `at least ${roughTime(hang.ns)}`;
		if (ns === undefined) return "unknown";
		if (!leastNs) return roughTime(ns);
		const twoDigits = roughTime(Number(ns.toPrecision(2))).replace(/(\.\d)0 |\.0 /, "$1 ");
		return ns ? `about ${twoDigits}` : `under ${roughTime(leastNs)}`;
	}

	/** "5,3", by their numbers, as the address and --cell have it. */
	placeText({ rank, step }: Place): string {
		return `${this.manifest.ranks[rank].number},${this.manifest.steps[step].number}`;
	}

	placeIn(text: string | null | undefined): Place | undefined {
		const numbers = text?.match(/^(-?\d+),(-?\d+)$/)?.map(Number) ?? [];
		const rank = this.manifest.ranks.findIndex(({ number }) => number === numbers[1]);
		const step = this.manifest.steps.findIndex(({ number }) => number === numbers[2]);
		return rank < 0 || step < 0 ? undefined : { rank, step };
	}

	/** It makes a page that has this cell's timeline. */
	command(place: Place): string {
		const { folder, stepPattern, isFull, mostBytes } = this.manifest;
		const cell = this.placeText(place);
		const words = ["kutrace", "html", folder, "--cell", cell];
		if (stepPattern) words.push("--step", stepPattern);
		if (isFull) words.push("--max-size", `${Math.max(400, Math.ceil(mostBytes / 2 ** 19))}M`);
		return [...words, "-o", `cell-${cell.replace(",", "-")}.html`].map(quoted).join(" ");
	}
}
