// SPDX-License-Identifier: BSD-3-Clause
// The heat map's colours. Each cell has a level, and of several in one block the highest shows.
import { roughTime } from "./format";
import type { Job, Measure } from "./job";
import type { ByTheme } from "./look-table";
import { type Paint, pick } from "./palette";

const BINS = 4;
/** A ramp covers at least this ratio, so that a trifle does not get the strongest colour. */
const LEAST_RATIO = 16;

export const QUIET = 0;
const COOL = 1;
export const UNKNOWN = COOL + BINS;
export const WARM = UNKNOWN + 1;
export const HUNG = WARM + BINS;

/** Blue and orange stay apart in every sort of colour blindness, and each ramp goes by lightness. */
const COLORS: ByTheme[] = [
	[0xeef1f5, 0x232a34],
	[0xd3e4f6, 0x223a58],
	[0xaecdee, 0x26507f],
	[0x86b3e3, 0x2c66a6],
	[0x5c97d6, 0x357dcd],
	[0xffffff, 0x13171d],
	[0xffb454, 0xa85a14],
	[0xf07c14, 0xe07f1c],
	[0xc04a00, 0xffab45],
	[0x7a2400, 0xffdf9e],
	[0x111111, 0xffffff],
];
const STRIPES: ByTheme = [0x8b95a3, 0x707b8a];

export const COLORINGS = {
	blame: "Late and waiting",
	cost: "Cost to others",
	duration: "Step time",
};
export type Coloring = keyof typeof COLORINGS;

export function paintOf(level: number): Paint {
	return { color: pick(COLORS[level]), stripes: level === UNKNOWN ? pick(STRIPES) : undefined };
}

export interface Levels {
	cells: Uint8Array;
	/** Each group has a title, and then the words for each level. */
	legend: [string, [level: number, text: string][]][];
}

/** Bins of equal ratio, from `leastNs` to the most that a cell has. */
class Ramp {
	/** By code. */
	readonly levels = new Uint8Array(2 ** 16);
	readonly legend: [number, string][];

	constructor(job: Job, measure: Measure, first: number, leastNs: number, leastRatio: number) {
		let most = 1;
		for (const code of job.codes[measure]) if (code > most) most = code;
		const ratio = Math.max(leastRatio, job.nsOfCode(most) / leastNs) ** (1 / BINS);
		const bounds = Array.from({ length: BINS }, (_, bin) =>
			bin
				? Number((leastNs * ratio ** bin).toPrecision(leastRatio < LEAST_RATIO ? 3 : 2))
				: leastNs,
		);
		this.levels[0] = UNKNOWN;
		for (let code = 1; code <= most; code++) {
			const passed = bounds.filter((bound) => job.nsOfCode(code) >= bound).length;
			this.levels[code] = passed ? first + passed - 1 : QUIET;
		}
		this.legend = bounds.map((bound, bin) => [first + bin, `≥ ${roughTime(Math.round(bound))}`]);
	}
}

export function levelsOf(job: Job, coloring: Coloring): Levels {
	const { codes, noiseNs, manifest } = job;
	const cells = new Uint8Array(codes.duration.length);
	const legend: Levels["legend"] = [];
	let quietNs = noiseNs;

	if (coloring === "blame") {
		const late = new Ramp(job, "late", WARM, noiseNs, LEAST_RATIO);
		const waited = new Ramp(job, "waited", COOL, noiseNs, LEAST_RATIO);
		for (let i = 0; i < cells.length; i++) {
			cells[i] = job.standsOut(i)
				? Math.max(WARM, late.levels[codes.late[i]])
				: waited.levels[codes.waited[i]];
		}
		for (const cell of job.stuck.keys()) cells[cell] = COOL + BINS - 1;
		legend.push(["Late", late.legend], ["Waited", waited.legend]);
	} else {
		if (coloring === "duration") quietNs += manifest.usualStepNs ?? 0;
		const ramp = new Ramp(job, coloring, WARM, quietNs, coloring === "cost" ? LEAST_RATIO : 2);
		for (let i = 0; i < cells.length; i++) cells[i] = ramp.levels[codes[coloring][i]];
		legend.push([COLORINGS[coloring], ramp.legend]);
	}
	for (const hang of manifest.hangs) cells[job.cellOf(hang)] = HUNG;
	const rest: [number, string][] = [
		[QUIET, `under ${roughTime(quietNs)}`],
		[UNKNOWN, "unknown"],
	];
	if (manifest.hangs.length) rest.push([HUNG, "never arrived"]);
	return { cells, legend: [...legend, ["", rest]] };
}
