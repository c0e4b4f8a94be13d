// SPDX-License-Identifier: BSD-3-Clause
// Owns the canvas, and draws it again until it shows the view at full detail.
import { byId, setText } from "./dom";
import { drawArrows } from "./draw-arrows";
import { AXIS_HEIGHT, drawAxis, ticksOf } from "./draw-axis";
import { drawHoveredLinks, drawLinks } from "./draw-links";
import { drawMarks, type Flag, hasMarks, MARKS_HEIGHT } from "./draw-marks";
import { RowPainter } from "./draw-rows";
import { roughTime } from "./format";
import { callsCuda } from "./gpu-source";
import { GroupBands } from "./group-bands";
import { type Hover, hoverAt } from "./hover";
import { bandHeightOf, Layout, type PlacedRow, type Row } from "./layout";
import { focusOf } from "./opening";
import { FONT, LOOKS } from "./palette";
import { layoutY, type Position, type Scene } from "./scene";
import type { TileSource } from "./source";
import { Store } from "./store";
import { hideTooltip, showTooltip } from "./tooltip";
import { drawTrigger } from "./trigger";
import { View } from "./view";
import { WorkLooks } from "./work-looks";

const RIGHT_MARGIN = 12;
const BOTTOM_MARGIN = 8;
/** Pinned rows that need more of the window than this scroll with the rest. */
const MOST_PINNED_SHARE = 0.6;

type Overlay = (scene: Scene) => void;

function drawEach(scene: Scene, overlays: Overlay[]): void {
	for (const draw of overlays) {
		scene.context.save();
		draw(scene);
		scene.context.restore();
	}
}

export class Timeline {
	readonly canvas = byId<HTMLCanvasElement>("plot");
	readonly scroller = byId("scroller");
	readonly scene: Scene;
	/** Where to show a tooltip, if anywhere. */
	pointer?: Position;
	/** The first go over the rows, and the second over the axis too. */
	readonly overlays: Overlay[] = [];
	readonly topOverlays: Overlay[] = [];
	private readonly frameListeners: ((rows: PlacedRow[]) => void)[] = [];
	private flags: Flag[] = [];
	private painter?: GroupBands;
	private scheduled = false;

	constructor(
		source: TileSource,
		private readonly onError: (error: Error) => void,
	) {
		const { manifest } = source;
		const context = this.canvas.getContext("2d");
		if (!context) throw new Error("This browser cannot draw on a canvas.");
		this.scene = {
			manifest,
			store: new Store(source),
			view: new View(manifest.durationNs),
			layout: new Layout(manifest, focusOf(manifest)),
			looks: manifest.categories.map(({ name }) => LOOKS[name]),
			workLooks: new WorkLooks(manifest),
			context,
			headHeight: AXIS_HEIGHT + (hasMarks(source) ? MARKS_HEIGHT : 0),
			height: 0,
			scrollTop: 0,
		};
		byId("corner").style.height = `${this.scene.headHeight}px`;
		byId("marks-title").hidden = !hasMarks(source);
	}

	/** `listener` gets the rows in view. The frame is not complete while it waits for tiles. */
	onFrame(listener: (rows: PlacedRow[]) => void): void {
		this.frameListeners.push(listener);
	}

	/** Waits for no animation frame, which a hidden or headless page may not get. */
	async drawFully(): Promise<void> {
		while (!this.draw()) await this.scene.store.loaded();
	}

	/** For a new size, which a headless browser photographs without another frame. */
	redrawNow(): void {
		this.drawFully().catch(this.onError);
	}

	redraw(): void {
		this.canvas.setAttribute("aria-busy", "true");
		if (this.scheduled) return;
		this.scheduled = true;
		requestAnimationFrame(() => {
			this.scheduled = false;
			if (!this.draw()) this.scene.store.loaded().then(() => this.redraw(), this.onError);
		});
	}

	/** Draws the frame on another context, which has a canvas of the same size. */
	replay(context: CanvasRenderingContext2D): void {
		const { scene } = this;
		const own = scene.context;
		scene.context = context;
		try {
			this.paint(new RowPainter(scene));
		} finally {
			scene.context = own;
		}
	}

	/** Holds once the store is no longer waiting. */
	hoverAt(position: Position): Hover | undefined {
		return hoverAt(this.scene, this.flags, position);
	}

	positionOf({ clientX, clientY }: MouseEvent): Position {
		const { left, top } = this.canvas.getBoundingClientRect();
		return { x: clientX - left, y: clientY - top };
	}

	rowsInView(): PlacedRow[] {
		const { scene } = this;
		return scene.layout.rowsBetween(layoutY(scene, scene.headHeight), layoutY(scene, scene.height));
	}

	scrollTo(top: number): void {
		this.fitWindow();
		this.scroller.scrollTop = top;
		this.redraw();
	}

	/** Scrolls only if that part of the layout is not all in view. */
	scrollToShow(top: number, height: number): void {
		this.fitWindow();
		const { layout, scrollTop, headHeight } = this.scene;
		const room = this.scene.height - headHeight - layout.stuckHeight;
		const offset = top - scrollTop - layout.stuckHeight;
		if (offset >= 0 && offset + height <= room) return;
		// Just past the edge, as when the panel has opened, a short move is easier to follow.
		const near = offset > 0 && offset < 1.5 * room;
		this.scrollTo(top - layout.stuckHeight - (near ? room - 2 * height : room / 3));
	}

	scrollToRow(row: Row): void {
		const { layout } = this.scene;
		layout.reveal(row);
		this.fitWindow();
		this.redraw();
		if (row.top === undefined || layout.isStuck(row)) return;
		this.scrollToShow(row.top, (row.stripHeight ?? 0) + bandHeightOf(row));
	}

	/** After the palette has changed. */
	recolor(): void {
		const { scene } = this;
		scene.looks = scene.manifest.categories.map(({ name }) => LOOKS[name]);
		scene.workLooks = new WorkLooks(scene.manifest);
		scene.layout.recolor();
		this.painter = undefined;
		this.redraw();
	}

	private fitWindow(): GroupBands {
		const { canvas, scene, scroller } = this;
		const contentHeight = scene.headHeight + scene.layout.height + BOTTOM_MARGIN;
		// The client height is rounded, and a fraction too much would bring a scroll bar.
		const height = Math.max(1, scroller.clientHeight - 1);

		byId("content").style.height = `${Math.max(height, contentHeight)}px`;
		byId("stage").style.height = `${height}px`;
		const pinRoom = MOST_PINNED_SHARE * (height - scene.headHeight);
		scene.scrollTop = scene.layout.scroll(Math.round(scroller.scrollTop), pinRoom);

		const width = Math.max(1, scroller.clientWidth - canvas.offsetLeft - RIGHT_MARGIN);
		const deviceWidth = Math.ceil(width * window.devicePixelRatio);
		const same = width === scene.view.width && height === scene.height;
		if (this.painter && same && deviceWidth === canvas.width) return this.painter;

		const ratio = deviceWidth / width;
		scene.view.width = width;
		scene.height = height;
		canvas.width = deviceWidth;
		canvas.height = Math.ceil(height * ratio);
		canvas.style.width = `${width}px`;
		canvas.style.height = `${canvas.height / ratio}px`;
		scene.context.scale(ratio, ratio);
		scene.context.font = FONT;
		scene.context.textBaseline = "middle";
		this.painter = new GroupBands(scene, new RowPainter(scene));
		return this.painter;
	}

	private paint(painter: RowPainter | GroupBands): PlacedRow[] {
		const { scene } = this;
		const { view, layout, manifest } = scene;
		const ticks = ticksOf(view);
		const rows = this.rowsInView();

		painter.draw(
			rows.filter((row) => layout.hasBand(row)),
			ticks,
		);
		setText(byId("arrows-status"), manifest.cpus.length ? drawArrows(scene) : "");
		setText(byId("links-status"), callsCuda(manifest.gpu) ? drawLinks(scene) : "");
		drawEach(scene, this.overlays);
		drawAxis(scene, ticks);
		drawTrigger(scene);
		this.flags = drawMarks(scene);
		drawEach(scene, this.topOverlays);
		return rows;
	}

	/** Draws from the tiles at hand. False if another frame is needed. */
	private draw(): boolean {
		const { canvas, scene, pointer } = this;
		const { store, view } = scene;
		const painter = this.fitWindow();
		const rows = this.paint(painter);

		setText(byId("scale"), `Showing ${roughTime(Math.min(view.lengthNs, view.durationNs))}`);
		for (const listener of this.frameListeners) listener(rows);
		const hover = pointer && this.hoverAt(pointer);
		// Until its tiles are here, a hover would be a guess.
		if (!pointer || !store.waiting) {
			drawHoveredLinks(scene, hover?.arrows ?? []);
			if (pointer && hover) showTooltip(scene, hover, pointer);
			else hideTooltip();
		}
		store.endFrame();

		canvas.dataset.fromNs = String(view.startNs);
		canvas.dataset.toNs = String(view.endNs);
		canvas.dataset.tilesRead = String(store.reads);
		const complete = !store.waiting && !painter.behind;
		canvas.setAttribute("aria-busy", String(!complete || this.scheduled));
		return complete;
	}
}
