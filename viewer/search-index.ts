// SPDX-License-Identifier: BSD-3-Clause
// Reads what postproc/html/search.c writes, and the marks: all that can be searched, by name.
import { Column, readFrame } from "./columns";
import { printable } from "./format";
import { workOf } from "./gpu-names";
import type { Extent, Label, Manifest } from "./manifest";
import { decodeMarks, decodeRanges } from "./point-tile";
import { ITEM_SPAN } from "./row-tile";
import type { TileSource } from "./source";
import { spanName } from "./span-names";
import type { Stretch } from "./view";

const TILES_AT_ONCE = 16;
/** A place's key is a code times this, plus a row. */
export const WORD = 2 ** 32;

export interface Name {
	text: string;
	/** Undefined for a mark. */
	label?: Label;
	who: number;
}

/** The spans of one name in one chapter. */
export interface Entry {
	name: number;
	/** As in their items. */
	what: number;
	durations: Uint8Array;
	counts: Uint8Array;
	/** Those that are not among the durations, since their rows lack their true times. */
	moved: Uint8Array;
}

/** A part of the index. Its spans start between its two times, both included. */
export interface Chapter extends Stretch {
	/** Names, and then the columns that entries share out. */
	columns: Uint8Array[];
	places: Uint8Array;
}

/** A tile of marks. `rows` has one more than the index of each one's thread or caller, or 0. */
export interface MarkList {
	tile: number;
	ofCallers: boolean;
	names: Uint32Array;
	starts: Float64Array;
	lengths: Float64Array;
	rows: Uint32Array;
}

async function readAll(
	source: TileSource,
	extents: Extent[],
	take: (bytes: Uint8Array, extent: Extent) => void,
): Promise<void> {
	for (let at = 0; at < extents.length; at += TILES_AT_ONCE) {
		const some = extents.slice(at, at + TILES_AT_ONCE);
		const tiles = await Promise.all(some.map(({ tile }) => source.read(tile)));
		for (const [i, bytes] of tiles.entries()) take(bytes, some[i]);
	}
}

/** A span whose row has it with other times, from `drawnNs` on, or has no room for it. */
export interface Moved {
	row: number;
	startNs: number;
	ns: number;
	drawnNs?: number;
}

export function movedOf(chapter: Chapter, entry: Entry): Moved[] {
	const [column, all] = [new Column(entry.moved), [] as Moved[]];
	for (let startNs = chapter.startNs; !column.done; ) {
		const row = column.next();
		startNs += column.nextSigned();
		const [ns, drawn] = [column.next(), column.next()];
		all.push({ row, startNs, ns, drawnNs: drawn ? startNs + drawn - 1 : undefined });
	}
	return all;
}

export class SearchIndex {
	readonly names: Name[] = [];
	readonly chapters: Chapter[] = [];
	readonly marks: MarkList[] = [];
	/** By the index's number for a row. */
	readonly topTiles = new Map<number, number>();
	private readonly spanNames = new Map<number, number>();
	private readonly markNames = new Map<string, number>();

	private constructor(readonly manifest: Manifest) {}

	static async read(source: TileSource): Promise<SearchIndex> {
		const index = new SearchIndex(source.manifest);
		const { chapters, indexed, marks, ranges } = source.manifest.lists;
		await Promise.all([
			readAll(source, indexed, (bytes) => index.addRows(bytes)),
			readAll(source, chapters, (bytes, extent) => index.addChapter(bytes, extent)),
			readAll(source, marks, (bytes, { tile }) => index.addMarks(bytes, tile, false)),
			readAll(source, ranges, (bytes, { tile }) => index.addMarks(bytes, tile, true)),
		]);
		return index;
	}

	/** For each name, what a pattern is tried on: as it is shown, and a kernel's whole name too. */
	texts(): string[][] {
		return this.names.map(({ text, label, who }) => {
			const work = label?.gpu === "run" ? workOf(this.manifest.gpu, who) : undefined;
			return work ? [text, work.name] : [text];
		});
	}

	/** Of a row's item. `who` is part of some names only. */
	nameOf(what: number, who: number): number | undefined {
		return this.spanNames.get(this.keyOf(what, who)) ?? this.spanNames.get(this.keyOf(what, 0));
	}

	entriesOf(chapter: Chapter, wanted: (name: number) => boolean): Entry[] {
		const [names, ...rest] = chapter.columns.map((bytes) => new Column(bytes));
		const entries: Entry[] = [];
		while (!names.done) {
			const what = names.next();
			const name = this.internSpan(what, names.next());
			const [durations, counts, moved] = rest.map((all) => all.take(names.next()).bytes);
			if (wanted(name)) entries.push({ name, what, durations, counts, moved });
		}
		return entries;
	}

	private keyOf(what: number, who: number): number {
		return who * (ITEM_SPAN + this.manifest.labels.length) + what;
	}

	private internSpan(what: number, who: number): number {
		const key = this.keyOf(what, who);
		let name = this.spanNames.get(key);
		if (name === undefined) {
			const label = this.manifest.labels[what - ITEM_SPAN];
			name = this.names.push({ text: spanName(this.manifest, label, who), label, who }) - 1;
			this.spanNames.set(key, name);
		}
		return name;
	}

	private internMark(text: string): number {
		let name = this.markNames.get(text);
		if (name === undefined) {
			name = this.names.push({ text: printable(text), who: 0 }) - 1;
			this.markNames.set(text, name);
		}
		return name;
	}

	private addRows(bytes: Uint8Array): void {
		const [pairs] = readFrame(bytes).columns;
		while (!pairs.done) this.topTiles.set(pairs.next(), pairs.next());
	}

	private addChapter(bytes: Uint8Array, { startNs, endNs }: Stretch): void {
		const columns = readFrame(bytes).columns.map((column) => column.bytes);
		const chapter = { startNs, endNs, places: columns.pop() as Uint8Array, columns };
		this.chapters.push(chapter);
		this.entriesOf(chapter, () => false);
	}

	private addMarks(bytes: Uint8Array, tile: number, ofCallers: boolean): void {
		const marks = ofCallers
			? decodeRanges(bytes).map((range) => ({ ...range, who: range.caller + 1 }))
			: decodeMarks(bytes).map(({ timeNs, who, text }) => ({ timeNs, who, text, lengthNs: 0 }));
		this.marks.push({
			tile,
			ofCallers,
			names: new Uint32Array(marks.map(({ text }) => this.internMark(text))),
			starts: new Float64Array(marks.map(({ timeNs }) => timeNs)),
			lengths: new Float64Array(marks.map(({ lengthNs }) => lengthNs)),
			rows: new Uint32Array(marks.map(({ who }) => who)),
		});
	}
}
