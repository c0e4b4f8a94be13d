// SPDX-License-Identifier: BSD-3-Clause
// Where the rows are. Heights are CSS pixels from the top of the first section.
import { Arrangement } from "./arrangement";
import type { Caller, Stream } from "./gpu-source";
import type { Manifest, RowData, Thread, Track } from "./manifest";
import { threadColor } from "./palette";
import type { Request } from "./requests";
import { type Focus, RowSet } from "./row-set";
import { sectionsOf } from "./sections";

/** A row is a band of spans. A CPU's has a strip above it, which names the running thread. */
const BAND_HEIGHT = 20;
export const SECTION_HEIGHT = 24;
/** An open group has only a name: its rows say the rest. */
const HEADING_HEIGHT = 18;
/** Between a process's streams and its calls. */
const ARROW_ROOM = 22;

const SIZES = {
	normal: { band: BAND_HEIGHT, strip: 15, gap: 2, cpuGap: 6 },
	compact: { band: 13, strip: 4, gap: 1, cpuGap: 2 },
	tiny: { band: 3, strip: 0, gap: 0, cpuGap: 0 },
};

export interface Row {
	/** Names it in the address: letters, digits and dots, and unique in the page. */
	key: string;
	data: RowData;
	cpu?: number;
	thread?: Thread;
	stream?: Stream;
	caller?: Caller;
	track?: Track;
	/** The only one of its track that the row shows. */
	request?: Request;
	/** A stream, a caller or a track has further rows for what overlaps. */
	lane?: number;
	/** A process, or some CPUs. Folded, it shows the work of its `members` together. */
	group?: { name: string; pid?: number };
	members?: RowData[];

	/** These stay right below it, wherever it goes. */
	followers?: Row[];
	/** These unfold below it. */
	children?: Row[];
	/** Whether they do so at first. */
	open?: boolean;

	/** These are undefined while it is folded away or filtered out. */
	top?: number;
	bandTop?: number;
	bandHeight?: number;
	stripHeight?: number;
	/** How many rows it is folded into. */
	depth?: number;
}

export type PlacedRow = Row &
	Required<Pick<Row, "top" | "bandTop" | "bandHeight" | "stripHeight" | "depth">>;

export function bandHeightOf(row: Row): number {
	return row.bandHeight ?? BAND_HEIGHT;
}

/** Whether it is a group with more rows than it draws. */
export function isPartlyDrawn({ members, children = [] }: Row): boolean {
	return members !== undefined && members.length < children.length;
}

export interface Section {
	key: string;
	title: string;
	children: Row[];
	open: boolean;
	/** Of the CPUs, threads or whatever it has. */
	count?: number;
	/** Its rows have an order that sorting would spoil. */
	fixed?: boolean;
	/** Its title runs on over the plot. */
	wide?: boolean;
	/** Undefined while the filter leaves it no row. */
	top?: number;
}

/** The first of these whose bottom is below `y`. */
function firstBelow(rows: PlacedRow[], y: number): number {
	let low = 0;
	for (let high = rows.length; low < high; ) {
		const middle = (low + high) >> 1;
		if (rows[middle].bandTop + rows[middle].bandHeight > y) high = middle;
		else low = middle + 1;
	}
	return low;
}

export class Layout extends RowSet {
	readonly arrangement: Arrangement;
	readonly threadColors = new Map<Thread, number>();
	sections: Section[] = [];
	height = 0;
	/** Changes whenever a row may have moved. */
	version = 0;
	/** Of the pinned rows, while they stay in view. */
	stuckHeight = 0;
	private scrollTop = 0;
	private pinned: PlacedRow[] = [];
	private pinnedHeight = 0;
	private placed: PlacedRow[] = [];
	private readonly parents = new Map<Row, Row | Section>();
	private readonly byKey = new Map<string, Row>();

	constructor(manifest: Manifest, focus: Focus | undefined) {
		super(manifest, focus);
		this.arrangement = new Arrangement(manifest);
		this.recolor();
		this.regroup();
	}

	recolor(): void {
		for (const [rank, { thread }] of this.threadsByWork.entries()) {
			this.threadColors.set(thread as Thread, threadColor(rank));
		}
	}

	rowWithKey(key: string): Row | undefined {
		return this.byKey.get(key);
	}

	/** Makes the sections anew. */
	regroup(): void {
		const adopt = (parent: Row | Section, rows: Row[] = []): void => {
			for (const row of rows) {
				this.parents.set(row, parent);
				this.byKey.set(row.key, row);
				adopt(row, row.followers);
				adopt(row, row.children);
			}
		};
		this.parents.clear();
		this.byKey.clear();
		this.sections = sectionsOf(this, this.arrangement.byProcess);
		for (const section of this.sections) adopt(section, section.children);
		this.place();
	}

	/** Unfolds all that `row` is in, and lets it through the filter. */
	reveal(row: Row): void {
		if (row.top !== undefined) return;
		for (let inner: Row | undefined = row; inner; ) {
			const outer = this.parents.get(inner);
			this.arrangement.spare(inner);
			if (!outer || this.arrangement.pins.has(inner.key)) break;
			if (!this.isFollower(inner)) this.arrangement.setOpen(outer, true);
			inner = "title" in outer ? undefined : outer;
		}
		this.place();
	}

	isFollower(row: Row): boolean {
		return !!(this.parents.get(row) as Row | undefined)?.followers?.includes(row);
	}

	/** The rows beside it that fold too, and itself. */
	peersOf(row: Row): Row[] {
		return this.parents.get(row)?.children?.filter(({ children }) => children) ?? [];
	}

	/** Whether it has a band to draw and point at. */
	hasBand(row: Row): boolean {
		return !row.group || !this.arrangement.isOpen(row);
	}

	isStuck(row: Row): boolean {
		return this.stuckHeight > 0 && this.pinned.includes(row as PlacedRow);
	}

	/** Whether it has scrolled in under the pinned rows. */
	isCovered(row: Row): boolean {
		const above = (row.top ?? 0) < this.scrollTop + this.stuckHeight;
		return above && this.stuckHeight > 0 && !this.isStuck(row);
	}

	rowsBetween(top: number, bottom: number): PlacedRow[] {
		const between = (rows: PlacedRow[], from: number): PlacedRow[] => {
			const first = firstBelow(rows, from);
			let end = first;
			while (end < rows.length && rows[end].top <= bottom) end++;
			return rows.slice(first, end);
		};
		const uncovered = this.stuckHeight ? Math.max(top, this.scrollTop + this.stuckHeight) : top;
		return [...between(this.pinned, top), ...between(this.placed, uncovered)];
	}

	/**
	 * Keeps the pinned rows in view, if they fit in `room`. The rest then scroll by whole rows,
	 * so that none is half covered. Returns how far that is.
	 */
	scroll(wanted: number, room: number): number {
		const before = this.stuckHeight ? this.scrollTop : 0;
		this.stuckHeight = this.pinnedHeight <= room ? this.pinnedHeight : 0;
		const edge = wanted + this.stuckHeight;
		const cut = this.stuckHeight ? this.placed[firstBelow(this.placed, edge)] : undefined;
		this.scrollTop =
			cut && cut.top < edge ? cut.bandTop + cut.bandHeight - this.stuckHeight : wanted;

		const shift = (this.stuckHeight ? this.scrollTop : 0) - before;
		for (const row of this.pinned) {
			row.top += shift;
			row.bandTop += shift;
		}
		return this.scrollTop;
	}

	/** After any change to the arrangement. */
	place(): void {
		const { arrangement } = this;
		for (const row of [...this.pinned, ...this.placed] as Row[]) row.top = row.bandTop = undefined;
		this.height = this.stuckHeight = 0;
		this.version++;

		const pins = [...arrangement.pins].flatMap((key) => this.byKey.get(key) ?? []);
		this.pinned = [];
		for (const row of pins) this.placeRow(row, 0, this.pinned, true);
		if (pins.length) this.height += SIZES.normal.cpuGap;
		this.pinnedHeight = this.height;

		this.placed = [];
		for (const section of this.sections) {
			const rows = arrangement.shownRows(section, false);
			section.top = rows.length ? this.height : undefined;
			if (!rows.length) continue;
			this.height += SECTION_HEIGHT;
			if (arrangement.isOpen(section)) for (const row of rows) this.placeRow(row, 0, this.placed);
		}
	}

	/** With `wanted`, it or a row that it is in has passed the filter by itself. */
	private placeRow(row: Row, depth: number, list: PlacedRow[], wanted = false): void {
		const { arrangement } = this;
		// A pinned row needs room for its name.
		const size =
			SIZES[list === this.pinned && arrangement.size === "tiny" ? "compact" : arrangement.size];
		const isCpu = row.cpu !== undefined;
		if (row.caller && list[list.length - 1]?.stream)
			this.height += Math.min(ARROW_ROOM, 2 * size.band);

		const top = this.height;
		const stripHeight = isCpu ? size.strip : 0;
		const band = row.group ? Math.max(size.band, SIZES.compact.band) : size.band;
		const bandHeight = this.hasBand(row) ? band : Math.min(band, HEADING_HEIGHT);
		list.push(
			Object.assign(row, { top, bandTop: top + stripHeight, bandHeight, stripHeight, depth }),
		);
		this.height += stripHeight + bandHeight + size.gap;

		for (const follower of row.followers ?? []) this.placeRow(follower, depth, list, true);
		if (row.children && arrangement.isOpen(row)) {
			const all = wanted || arrangement.matches(row);
			for (const child of arrangement.shownRows(row, all))
				this.placeRow(child, depth + 1, list, all);
		}
		// A CPU's own tracks stay closer to it than the next CPU is.
		if (isCpu) this.height += size.cpuGap - size.gap;
	}
}
