// SPDX-License-Identifier: BSD-3-Clause
// Owns the canvas, and draws it again until it shows the view at full detail.
import { byId } from "./dom";
import { drawArrows } from "./draw-arrows";
import { AXIS_HEIGHT, drawAxis, ticksOf } from "./draw-axis";
import { drawHoveredLinks, drawLinks } from "./draw-links";
import { drawMarks, hasMarks, MARKS_HEIGHT } from "./draw-marks";
import { RowPainter } from "./draw-rows";
import { roughTime } from "./format";
import { type Hover, hoverAt } from "./hover";
import { Layout, type Row } from "./layout";
import { FONT, LOOKS } from "./palette";
import { RowLabels } from "./row-labels";
import { canvasY, layoutY, type Position, type Scene } from "./scene";
import type { TileSource } from "./source";
import { Store } from "./store";
import { hideTooltip, showTooltip } from "./tooltip";
import { drawTrigger, zoomToTrigger } from "./trigger";
import { View } from "./view";
import { WorkLooks } from "./work-looks";

const RIGHT_MARGIN = 12;
const BOTTOM_MARGIN = 8;

export class Timeline {
	readonly canvas = byId<HTMLCanvasElement>("plot");
	readonly scroller = byId("scroller");
	readonly scene: Scene;
	/** Where to show details, if anywhere. */
	pointer?: Position;
	hover?: Hover;
	readonly overlays: ((scene: Scene) => void)[] = [];
	private labels?: RowLabels;
	private shownView = "";
	private painter?: RowPainter;
	private scheduled = false;

	constructor(
		source: TileSource,
		private readonly onError: (error: Error) => void,
		private readonly onNewView: () => void,
	) {
		const { manifest } = source;
		const context = this.canvas.getContext("2d");
		if (!context) throw new Error("This browser cannot draw on a canvas.");
		this.scene = {
			manifest,
			store: new Store(source),
			view: new View(manifest.durationNs),
			layout: new Layout(manifest),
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

	/** Zooms to the trigger, if there is one, and scrolls to its thread. */
	showTrigger(): void {
		const { scene } = this;
		if (!scene.manifest.trigger) return;
		zoomToTrigger(scene, scene.manifest.trigger);
		if (scene.layout.triggered) scene.layout.reveal(scene.layout.triggered);
		this.scroller.scrollTop = 0;
	}

	scrollTo(row: Row): void {
		this.scene.layout.reveal(row);
		this.fitWindow();
		this.scroller.scrollTop = (row.top ?? 0) - this.scene.height / 3;
	}

	/** After the palette has changed. */
	recolor(): void {
		const { scene } = this;
		scene.looks = scene.manifest.categories.map(({ name }) => LOOKS[name]);
		scene.workLooks = new WorkLooks(scene.manifest);
		this.painter = undefined;
		this.redraw();
	}

	private fitWindow(): RowPainter {
		const { canvas, scene, scroller } = this;
		const contentHeight = scene.headHeight + scene.layout.height + BOTTOM_MARGIN;
		// The client height is rounded, and a fraction too much would bring a scroll bar.
		const height = Math.max(1, scroller.clientHeight - 1);

		byId("content").style.height = `${Math.max(height, contentHeight)}px`;
		byId("stage").style.height = `${height}px`;
		scene.scrollTop = Math.round(scroller.scrollTop);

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
		this.painter = new RowPainter(scene);
		return this.painter;
	}

	/** Draws from the tiles at hand. False if it had to ask for more. */
	private draw(): boolean {
		const { canvas, scene, pointer } = this;
		const { store, view, layout, manifest } = scene;
		const painter = this.fitWindow();
		const ticks = ticksOf(view);
		const rows = layout.rowsBetween(layoutY(scene, scene.headHeight), layoutY(scene, scene.height));

		this.labels ??= new RowLabels(scene, (section, all) => {
			layout.toggle(section, all);
			this.redraw();
		});
		this.labels.show(rows);
		painter.draw(
			rows.filter((row) => !row.custom?.draw),
			ticks,
		);
		for (const row of rows) row.custom?.draw?.(scene, row, canvasY(scene, row.bandTop));
		byId("arrows-status").textContent = manifest.cpus.length ? drawArrows(scene) : "";
		byId("links-status").textContent = manifest.gpu.callers.length ? drawLinks(scene) : "";
		for (const draw of this.overlays) {
			scene.context.save();
			draw(scene);
			scene.context.restore();
		}
		drawAxis(scene, ticks);
		drawTrigger(scene);
		const flags = drawMarks(scene);
		byId("scale").textContent = `Showing ${roughTime(Math.min(view.lengthNs, view.durationNs))}`;

		const y = layoutY(scene, pointer && pointer.y >= scene.headHeight ? pointer.y : -Infinity);
		const [row] = layout.rowsBetween(y, y);
		const own = row?.custom?.hoverAt;
		const hover = pointer && (own ? own(scene, row, pointer.x) : hoverAt(scene, flags, pointer));
		// Until its tiles are here, a hover would be a guess.
		if (!pointer || !store.waiting) {
			this.hover = hover;
			drawHoveredLinks(scene, hover?.arrows ?? []);
			if (pointer && hover) showTooltip(scene, hover, pointer);
			else hideTooltip();
		}
		store.endFrame();

		if (this.shownView !== `${view.startNs} ${view.endNs}`) this.onNewView();
		this.shownView = `${view.startNs} ${view.endNs}`;
		canvas.dataset.fromNs = String(view.startNs);
		canvas.dataset.toNs = String(view.endNs);
		canvas.dataset.tilesRead = String(store.reads);
		canvas.setAttribute("aria-busy", String(store.waiting || this.scheduled));
		return !store.waiting;
	}
}
