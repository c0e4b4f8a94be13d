// SPDX-License-Identifier: BSD-3-Clause
// Signs on the rows of CPUs and threads: PC samples, and rare long spans too narrow to see.
import type { PlacedRow, Row } from "./layout";
import type { Manifest, RowData, Stall } from "./manifest";
import { css, THEME } from "./palette";
import type { Sample } from "./point-tile";
import { canvasY, type Scene } from "./scene";
import { samplesIn } from "./stacks";

export const STALL_WIDTH = 3;
export const SAMPLE_SIZE = 3;
const TIP_SIZE = 3.5;
const PIXELS_PER_SAMPLE = 8;
const LEAST_SAMPLED_HEIGHT = 11;

function byRow<T>(items: T[], rowsOf: (item: T) => (RowData | undefined)[]): Map<RowData, T[]> {
	const rows = new Map<RowData, T[]>();
	for (const item of items) {
		for (const row of rowsOf(item)) if (row && !rows.get(row)?.push(item)) rows.set(row, [item]);
	}
	return rows;
}

const stallsByRow = new WeakMap<Manifest, Map<RowData, Stall[]>>();

/** Those in view that are too narrow to stand out by themselves. */
export function narrowStalls({ manifest, view }: Scene, row: Row): Stall[] {
	const { stalls, cpus, threads } = manifest;
	const rows =
		stallsByRow.get(manifest) ??
		byRow(stalls, ({ cpu, thread }) => [cpus[cpu ?? -1], threads[thread ?? -1]]);
	stallsByRow.set(manifest, rows);
	return (row.members ?? [row.data])
		.flatMap((data) => rows.get(data) ?? [])
		.filter((stall) => view.overlaps(stall))
		.filter(({ startNs, endNs }) => endNs - startNs < STALL_WIDTH * view.nsPerPixel);
}

export function stallLeft({ view }: Scene, { startNs, endNs }: Stall): number {
	return Math.floor(view.xOf((startNs + endNs) / 2)) - (STALL_WIDTH - 1) / 2;
}

/** Returns those that each row has room for. */
export function shownSamples(scene: Scene): (row: PlacedRow) => Sample[] {
	const { manifest, view } = scene;
	const most = view.width / PIXELS_PER_SAMPLE;
	// Ticks come this often on any busy CPU, so the tiles need not be read to know.
	const samples = view.lengthNs > most * manifest.stacks.sampleNs ? [] : samplesIn(scene, view);
	const rows = byRow(samples, ({ cpu, who }) => [manifest.cpus[cpu], manifest.threads[who - 1]]);
	return (row) => (row.bandHeight < LEAST_SAMPLED_HEIGHT ? [] : (rows.get(row.data) ?? []));
}

function drawStall(scene: Scene, row: PlacedRow, stall: Stall): void {
	const { context, manifest, looks } = scene;
	const [left, top] = [stallLeft(scene, stall), canvasY(scene, row.bandTop)];
	const middle = left + STALL_WIDTH / 2;
	context.fillStyle = css(looks[manifest.labels[stall.label].category].color);
	context.fillRect(left, top, STALL_WIDTH, row.bandHeight);
	context.fillStyle = css(THEME.ink);
	context.beginPath();
	context.moveTo(middle - TIP_SIZE, top - TIP_SIZE + 1);
	context.lineTo(middle + TIP_SIZE, top - TIP_SIZE + 1);
	context.lineTo(middle, top + 2);
	context.fill();
}

function drawSample(scene: Scene, row: PlacedRow, { timeNs }: Sample): void {
	const { context, view } = scene;
	const left = Math.floor(view.xOf(timeNs)) - (SAMPLE_SIZE - 1) / 2;
	const top = canvasY(scene, row.bandTop + row.bandHeight) - SAMPLE_SIZE;
	context.fillStyle = css(THEME.paper);
	context.fillRect(left - 1, top - 1, SAMPLE_SIZE + 2, SAMPLE_SIZE + 1);
	context.fillStyle = css(THEME.ink);
	context.fillRect(left, top, SAMPLE_SIZE, SAMPLE_SIZE);
}

export function drawSigns(scene: Scene, rows: PlacedRow[]): void {
	const samplesOf = shownSamples(scene);
	for (const row of rows) {
		for (const stall of narrowStalls(scene, row)) drawStall(scene, row, stall);
		for (const sample of samplesOf(row)) drawSample(scene, row, sample);
	}
}
