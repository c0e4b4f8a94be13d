// SPDX-License-Identifier: BSD-3-Clause
// The rows: their spans, the threads on each CPU, and the names that fit.
import type { Tick } from "./draw-axis";
import { labelText, threadName, threadTitle } from "./format";
import { spanTitles, workOf } from "./gpu-names";
import { BAND_HEIGHT, type PlacedRow, STRIP_HEIGHT } from "./layout";
import { BLANK_INK, css, inkOn, THEME } from "./palette";
import { pixel, Raster } from "./raster";
import { ITEM_SPAN } from "./row-tile";
import { canvasY, fitText, type Scene } from "./scene";
import type { Label } from "./source";
import { walk } from "./walk";

/** How far a summary may smear time before the level below it is needed. */
const BLUR_PIXELS = 1.5;
const NAMED_PIXELS = 24;
const TEXT_MARGIN = 3;
const TEXT_HEIGHT = 12;
/** Calls and runs this wide are parted from the one before by a line. */
const PARTED_PIXELS = 5;
/** A full strip would suggest that the thread runs all the time. */
const QUIET_STRIP_HEIGHT = 4;

interface Caption {
	/** The first of these that fits is drawn, or else a part of the last. */
	texts: string[];
	left: number;
	right: number;
	y: number;
	ink: number;
	/** Covers the hatching under the text. */
	backing?: number;
}

type Wording = Pick<Caption, "texts" | "ink" | "backing">;

export class RowPainter {
	private readonly image: ImageData;
	private readonly pixels: Int32Array;
	private readonly raster: Raster;
	/** Device pixels in a CSS pixel. */
	private readonly ratio: number;
	private captions: Caption[] = [];

	/** Good for as long as the canvas keeps its size. */
	constructor(private readonly scene: Scene) {
		const { width, height } = scene.context.canvas;
		this.image = new ImageData(width, height);
		this.pixels = new Int32Array(this.image.data.buffer);
		this.raster = new Raster(width, scene.view, scene.manifest.categories, scene.looks);
		this.ratio = width / scene.view.width;
	}

	/** Covers the whole canvas. */
	draw(rows: PlacedRow[], ticks: Tick[]): void {
		this.paintGrid(ticks);
		this.captions = [];
		for (const row of rows) {
			this.paintBand(row, canvasY(this.scene, row.bandTop));
			if (row.thread) this.explainBlanks(row);
			else if (row.cpu !== undefined) this.paintStrip(canvasY(this.scene, row.top));
		}
		this.scene.context.putImageData(this.image, 0, 0);
		for (const caption of this.captions) this.drawCaption(caption);
	}

	private line(y: number): number {
		return Math.round(y * this.ratio);
	}

	private paintGrid(ticks: Tick[]): void {
		const { width, height } = this.image;
		this.pixels.fill(pixel(THEME.paper), 0, width);
		for (const { x } of ticks) this.pixels[Math.floor(x * this.ratio)] = pixel(THEME.rule);
		for (let line = 1; line < height; line++) this.pixels.copyWithin(line * width, 0, width);
	}

	private paintBand(row: PlacedRow, top: number): void {
		const { store, view, manifest, workLooks } = this.scene;
		const blurNs = BLUR_PIXELS * view.nsPerPixel;
		const namedNs = NAMED_PIXELS * view.nsPerPixel;
		const seams: number[] = [];
		let lastEndNs = -Infinity;

		this.raster.clear();
		walk(store, row.data, view.startNs, view.endNs, {
			opens: (grainNs) => grainNs > blurNs,
			visit: (tile, item, fromNs, toNs): void => {
				this.raster.add(tile, item, fromNs, toNs);
				if (tile.what[item] < ITEM_SPAN) return;
				const label = manifest.labels[tile.what[item] - ITEM_SPAN];
				if (label.gpu) {
					const touches = fromNs - lastEndNs < view.nsPerPixel;
					if (touches && toNs - fromNs >= PARTED_PIXELS * view.nsPerPixel) seams.push(fromNs);
					lastEndNs = toNs;
				}
				if (toNs - fromNs < namedNs || (row.lane !== undefined && !label.gpu)) return;
				this.captions.push({
					...this.wording(row, label, tile.who[item]),
					left: view.xOf(fromNs),
					right: view.xOf(toNs),
					y: top + BAND_HEIGHT / 2,
				});
			},
		});
		const [firstLine, endLine] = [this.line(top), this.line(top + BAND_HEIGHT)];
		this.raster.paint(this.pixels, firstLine, endLine, row.stream && workLooks.of);
		for (const timeNs of seams) this.paintSeam(view.xOf(timeNs), firstLine, endLine);
	}

	private wording(row: PlacedRow, label: Label, who: number): Wording {
		const { manifest, looks, workLooks } = this.scene;
		const look = row.stream ? workLooks.of(label.category, who) : looks[label.category];
		const ink = inkOn(look.color);
		if (label.gpu) {
			const backing = look.stripes === undefined ? undefined : look.color;
			return { texts: spanTitles(label, workOf(manifest.gpu, who)), ink, backing };
		}
		if (manifest.categories[label.category].busy) return { texts: [labelText(label)], ink };
		return { texts: [labelText(label), label.name, ""], ink: THEME.faint };
	}

	private paintSeam(x: number, firstLine: number, endLine: number): void {
		const { width, height } = this.image;
		for (let line = Math.max(0, firstLine); line < Math.min(endLine, height); line++) {
			this.pixels[line * width + Math.round(x * this.ratio)] = pixel(THEME.paper);
		}
	}

	/** A thread's row is blank outside its life. */
	private explainBlanks({ data, bandTop }: PlacedRow): void {
		const { store, view } = this.scene;
		const tile = data.tile === undefined ? undefined : store.row(data.tile);
		if (!tile) return;
		const y = canvasY(this.scene, bandTop + BAND_HEIGHT / 2);
		const born = Math.min(view.xOf(tile.starts[0]), view.width);
		const gone = Math.max(view.xOf(tile.starts[tile.length]), 0);
		const end = Math.min(view.xOf(view.durationNs), view.width);
		this.captions.push(
			{ texts: ["not started", ""], left: 0, right: born, y, ink: BLANK_INK },
			{ texts: ["exited", ""], left: gone, right: end, y, ink: BLANK_INK },
		);
	}

	private paintStrip(top: number): void {
		const { owners, quiet, width } = this.raster;
		const { layout } = this.scene;
		const endLine = this.line(top + STRIP_HEIGHT - 1);

		for (let left = 0, right = 0; left < width; left = right) {
			while (right < width && owners[right] === owners[left] && quiet[right] === quiet[left])
				right++;
			const thread = layout.threadRow(owners[left])?.thread;
			if (!thread) continue;
			const color = pixel(layout.threadColors.get(thread) ?? THEME.rule);
			const firstLine = this.line(quiet[left] ? top + STRIP_HEIGHT - QUIET_STRIP_HEIGHT : top);
			for (let line = Math.max(0, firstLine); line < endLine; line++) {
				this.pixels.fill(color, line * width + left, line * width + right);
			}
			if (quiet[left] || right - left < NAMED_PIXELS * this.ratio) continue;
			this.captions.push({
				texts: [threadTitle(thread), threadName(thread)],
				left: left / this.ratio,
				right: right / this.ratio,
				y: top + (STRIP_HEIGHT - 1) / 2,
				ink: THEME.ink,
			});
		}
	}

	private drawCaption({ texts, left, right, y, ink, backing }: Caption): void {
		const { context } = this.scene;
		const room = right - left - 2 * TEXT_MARGIN;
		const whole = texts.find((text) => context.measureText(text).width <= room);
		const text = whole ?? fitText(context, texts[texts.length - 1], room);
		if (text && backing !== undefined) {
			context.fillStyle = css(backing);
			context.fillRect(
				left + TEXT_MARGIN - 1,
				y - TEXT_HEIGHT / 2,
				context.measureText(text).width + 2,
				TEXT_HEIGHT,
			);
		}
		context.fillStyle = css(ink);
		context.fillText(text, left + TEXT_MARGIN, y + 1);
	}
}
