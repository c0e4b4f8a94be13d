// SPDX-License-Identifier: BSD-3-Clause
// A folded group costs as much to paint as all its members, so only some are painted in a frame.
// The others show their last band, moved and stretched to the view, until their turn comes.
import type { Tick } from "./draw-axis";
import type { RowPainter } from "./draw-rows";
import { drawSigns } from "./draw-signs";
import type { PlacedRow } from "./layout";
import type { RowData } from "./manifest";
import { canvasY, type Scene } from "./scene";
import type { Stretch } from "./view";

const MEMBERS_PER_FRAME = 96;

interface Band extends Stretch {
	image: HTMLCanvasElement;
	/** It had all the tiles that it needed. */
	whole: boolean;
	members?: RowData[];
	frame: number;
}

/** Good for as long as its painter is. */
export class GroupBands {
	/** Whether the last frame left some bands for later. */
	behind = false;
	private bands = new Map<PlacedRow, Band>();
	private frame = 0;
	private lastView = "";

	constructor(
		private readonly scene: Scene,
		private readonly painter: RowPainter,
	) {}

	draw(rows: PlacedRow[], ticks: Tick[]): void {
		const groups = rows.filter((row) => row.members && this.isOnCanvas(row));
		const kept = [...this.bands].filter(
			([row, { image }]) => groups.includes(row) && image.height === this.linesOf(row)[1],
		);
		this.bands = new Map(kept);
		this.frame++;

		const waiting = this.notDue(kept.filter(([row, band]) => !this.isExact(row, band)));
		const copied = kept.filter(([row, band]) => this.isExact(row, band) || waiting.has(row));
		const isCopied = new Set(copied.map(([row]) => row));
		this.behind = waiting.size > 0;
		this.painter.draw(
			rows.filter((row) => !isCopied.has(row)),
			ticks,
		);
		for (const row of groups) if (!isCopied.has(row)) this.keep(row);
		for (const [row, band] of copied) this.copy(row, band);
		if (copied.length) drawSigns(this.scene, [...isCopied]);
	}

	/** While the view moves, the oldest go first. At rest, the same ones do until they are whole. */
	private notDue(stale: [PlacedRow, Band][]): Set<PlacedRow> {
		const { startNs, endNs } = this.scene.view;
		const moved = this.lastView !== `${startNs} ${endNs}`;
		this.lastView = `${startNs} ${endNs}`;
		stale.sort(
			([a, first], [b, second]) => (moved ? first.frame - second.frame : 0) || a.top - b.top,
		);

		const later = new Set<PlacedRow>();
		let members = 0;
		for (const [row] of stale) {
			if (members >= MEMBERS_PER_FRAME) later.add(row);
			members += row.members?.length ?? 0;
		}
		return later;
	}

	private isExact(row: PlacedRow, { startNs, endNs, whole, members }: Band): boolean {
		const { view } = this.scene;
		return whole && members === row.members && startNs === view.startNs && endNs === view.endNs;
	}

	private isOnCanvas({ bandTop, bandHeight }: PlacedRow): boolean {
		const top = canvasY(this.scene, bandTop);
		return top >= 0 && top + bandHeight <= this.scene.height;
	}

	private get ratio(): number {
		return this.scene.context.canvas.width / this.scene.view.width;
	}

	/** In device pixels. */
	private linesOf({ bandTop, bandHeight }: PlacedRow): [first: number, count: number] {
		const top = canvasY(this.scene, bandTop);
		const first = Math.round(top * this.ratio);
		return [first, Math.round((top + bandHeight) * this.ratio) - first];
	}

	private keep(row: PlacedRow): void {
		const { context, view, store } = this.scene;
		const [first, count] = this.linesOf(row);
		const size = { width: context.canvas.width, height: count };
		const image =
			this.bands.get(row)?.image ?? Object.assign(document.createElement("canvas"), size);
		image.getContext("2d")?.drawImage(context.canvas, 0, -first);
		const [{ startNs, endNs }, { members }, whole] = [view, row, !store.waiting];
		this.bands.set(row, { image, startNs, endNs, whole, members, frame: this.frame });
	}

	private copy(row: PlacedRow, band: Band): void {
		const { context, view } = this.scene;
		if (!view.overlaps(band)) return;
		const [first, count] = this.linesOf(row);
		const [left, right] = [band.startNs, band.endNs].map((ns) =>
			Math.round(view.xOf(ns) * this.ratio),
		);
		context.save();
		context.resetTransform();
		context.imageSmoothingEnabled = false;
		context.drawImage(band.image, left, first, right - left, count);
		context.restore();
	}
}
