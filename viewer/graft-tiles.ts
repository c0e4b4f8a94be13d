// SPDX-License-Identifier: BSD-3-Clause
// Rewrites each sort of tile for a graft. docs/page-format.md has their columns.
import { type Column, concatenate, readFrame, writeFrame, writeNumbers } from "./columns";
import { sizesIn } from "./gpu-tile";
import type { Graft, Rewrite } from "./graft";
import { ITEM_SPAN, RowTile } from "./row-tile";
import { WORD } from "./search-index";
import type { Label } from "./source";
import { isRunnable } from "./wait";

type Change = (number: number) => number;

const same: Change = (number) => number;

function all(column: Column): number[] {
	const numbers = [];
	while (!column.done) numbers.push(column.next());
	return numbers;
}

/** The changes take turns. */
function changed(column: Column, ...changes: Change[]): Uint8Array {
	return writeNumbers(all(column).map((number, i) => changes[i % changes.length](number)));
}

/** Of a column whose first number is a time, and whose others count from that. */
function shifted(column: Column, shiftNs: number, signed = false): Uint8Array {
	const numbers = all(column);
	if (!numbers.length) return new Uint8Array();
	const [first] = numbers;
	if (signed) {
		const ns = (first % 2 ? -(first + 1) / 2 : first / 2) + shiftNs;
		numbers[0] = ns < 0 ? -2 * ns - 1 : 2 * ns;
	} else {
		numbers[0] += shiftNs;
	}
	return writeNumbers(numbers);
}

function counted(graft: Graft, sort: keyof Graft["first"]): Change {
	return (number) => graft.counted(sort, number);
}

function indexed(graft: Graft, sort: keyof Graft["first"]): Change {
	return (number) => number + graft.first[sort];
}

function codeOf(graft: Graft, code: number): number {
	return code < ITEM_SPAN ? code : ITEM_SPAN + graft.labels[code - ITEM_SPAN];
}

function copyDetails(graft: Graft, label: Label, copy: (...changes: Change[]) => number): void {
	const thread = counted(graft, "thread");
	if (label.hasArgument) copy(same);
	if (label.returns) copy(same);
	if (label.cause) {
		const waker: Change = (code) => code && 4 * graft.labels[code >> 2] + (code & 3);
		copy(counted(graft, "stack"), counted(graft, "cpu"), thread, isRunnable(label) ? same : waker);
	} else if (label.first) {
		copy((whole) => graft.labels[whole], same, same, same, thread);
	} else if (label.gpu) {
		const text = counted(graft, "text");
		copy(same, same, ...Array<Change>(sizesIn(label)).fill(same));
		if (label.gpu === "call") copy(counted(graft, "stream"), same);
		else if (copy(same, same, same, text, counted(graft, "caller"))) copy(text, same);
	}
}

function rowDetails(graft: Graft, tile: RowTile, details: Column): Uint8Array {
	const numbers: number[] = [];
	const copy = (...changes: Change[]): number => {
		for (const change of changes) numbers.push(change(details.next()));
		return numbers[numbers.length - 1];
	};
	for (const code of tile.children.length ? [] : tile.what) {
		if (code >= ITEM_SPAN) copyDetails(graft, graft.source.manifest.labels[code - ITEM_SPAN], copy);
	}
	return writeNumbers(numbers);
}

/** Rows differ in what their items' "who" stands for. */
function rowWith(whoOf: (graft: Graft, who: number) => number): Rewrite {
	const rewrite: Rewrite = (graft, bytes) => {
		const { startNs, count, columns } = readFrame(bytes);
		const [what, who, times, details, children] = columns;
		const heads: number[] = [];
		while (!what.done) {
			const head = what.next();
			heads.push(2 * codeOf(graft, head >>> 1) + (head & 1));
			if (head >>> 1 < ITEM_SPAN) heads.push(what.next());
		}
		return writeFrame(startNs + graft.shiftNs, count, [
			writeNumbers(heads),
			changed(who, (number) => whoOf(graft, number)),
			changed(times, same),
			rowDetails(graft, new RowTile(bytes, graft.source.manifest.labels), details),
			changed(children, (tile) => graft.tile(tile, rewrite), same),
		]);
	};
	return rewrite;
}

export const rowOfThreads = rowWith((graft, who) => graft.counted("thread", who));
export const rowOfCpus = rowWith((graft, who) => graft.counted("cpu", who));
export const rowOfWorks = rowWith((graft, who) => graft.work(who));
export const rowOfValues = rowWith((_graft, value) => value);

function tileWith(columnsOf: (graft: Graft, columns: Column[]) => Uint8Array[]): Rewrite {
	return (graft, bytes) => {
		const { startNs, count, columns } = readFrame(bytes);
		return writeFrame(startNs + graft.shiftNs, count, columnsOf(graft, columns));
	};
}

function pointsWith(detailsOf: (graft: Graft, details: Column) => Uint8Array): Rewrite {
	return tileWith((graft, [times, places, details]) => [
		shifted(times, graft.shiftNs),
		changed(places, indexed(graft, "cpu"), counted(graft, "thread")),
		detailsOf(graft, details),
	]);
}

const links = tileWith((graft, [times, places]) => [
	shifted(times, graft.shiftNs, true),
	changed(places, indexed(graft, "caller"), indexed(graft, "stream"), same),
]);

function chapter(graft: Graft, [names, durations, counts, moved, places]: Column[]): Uint8Array[] {
	const row = indexed(graft, "row");
	const [entries, movedParts]: [number[], Uint8Array[]] = [[], []];
	while (!names.done) {
		const [code, who, ...lengths] = Array.from({ length: 5 }, () => names.next());
		const isGpu = graft.source.manifest.labels[code - ITEM_SPAN].gpu;
		const part = changed(moved.take(lengths[2]), row, same, same, same);
		entries.push(codeOf(graft, code), isGpu ? graft.work(who) : graft.counted("thread", who));
		entries.push(lengths[0], lengths[1], part.length);
		movedParts.push(part);
	}
	const leads: number[][] = [];
	for (let key = 0; !places.done; ) {
		key += places.next();
		const joined = codeOf(graft, Math.floor(key / WORD)) * WORD + row(key % WORD);
		leads.push([joined, places.next(), places.next(), places.next()]);
	}
	leads.sort((a, b) => a[0] - b[0]);
	return [
		writeNumbers(entries),
		durations.bytes,
		counts.bytes,
		concatenate(movedParts),
		writeNumbers(leads.flatMap(([key, ...rest], i) => [key - (leads[i - 1]?.[0] ?? 0), ...rest])),
	];
}

export const LISTS = {
	marks: pointsWith((_graft, texts) => texts.bytes),
	wakeups: pointsWith((_graft, delays) => changed(delays, same)),
	samples: pointsWith((graft, stacks) => changed(stacks, counted(graft, "stack"))),
	launches: links,
	waits: links,
	ranges: tileWith((graft, [times, places, texts]) => [
		shifted(times, graft.shiftNs, true),
		changed(places, indexed(graft, "caller")),
		texts.bytes,
	]),
	chapters: tileWith(chapter),
	indexed: tileWith((graft, [pairs]) => [
		changed(pairs, indexed(graft, "row"), (tile) => graft.tile(tile)),
	]),
};

export const path = tileWith((graft, [times, causes]) => [
	changed(times, same),
	changed(causes, same, counted(graft, "thread")),
]);

export const unchanged: Rewrite = (_graft, bytes) => bytes;
