// SPDX-License-Identifier: BSD-3-Clause
// The rows: their spans, the threads on each CPU, and the names that fit.
import type { Tick } from "./draw-axis";
import { drawSigns } from "./draw-signs";
import { threadName, threadTitle } from "./format";
import { type Gauge, gaugeOf, Readings } from "./gauge";
import { spanTitles, workOf } from "./gpu-names";
import { idInTile, isOfRequest } from "./interval";
import type { PlacedRow } from "./layout";
import type { Label, RowData } from "./manifest";
import { BLANK_INK, css, inkOn, LOOKS, THEME } from "./palette";
import { pixel, Raster } from "./raster";
import { ITEM_SPAN } from "./row-tile";
import { canvasY, fitText, type Scene } from "./scene";
import { causeWord, gaugeText, isGap, labelText, whoTitle } from "./span-names";
import { walk } from "./walk";

/** How far a summary may smear time before the level below it is needed. */
const BLUR_PIXELS = 1.5;
/** A row that sums many may smear each of them more. */
const MEMBER_BLUR_PIXELS = 8;
const NAMED_PIXELS = 24;
const TEXT_MARGIN = 3;
const TEXT_HEIGHT = 12;
const LEAST_CAPTIONED_HEIGHT = 11;
/** Calls, runs and intervals this wide are parted from the one before by a line. */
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
			const captioned = this.captions.length;
			const gauge = gaugeOf(this.scene.manifest, row);
			if (gauge) this.paintGauge(row, gauge);
			else if (row.members) this.paintMembers(row, row.members);
			else this.paintBand(row);
			if (row.thread && row.data === row.thread) this.explainBlanks(row);
			if (row.bandHeight < LEAST_CAPTIONED_HEIGHT) this.captions.length = captioned;
			if (row.stripHeight && !row.members) this.paintStrip(row);
		}
		this.scene.context.putImageData(this.image, 0, 0);
		for (const caption of this.captions) this.drawCaption(caption);
		drawSigns(this.scene, rows);
	}

	private bandLines({ bandTop, bandHeight }: PlacedRow): [first: number, end: number] {
		const top = canvasY(this.scene, bandTop);
		return [this.line(top), this.line(top + bandHeight)];
	}

	private addCaption(row: PlacedRow, fromNs: number, toNs: number, wording: Wording): void {
		const { view } = this.scene;
		const y = canvasY(this.scene, row.bandTop + row.bandHeight / 2);
		this.captions.push({ ...wording, left: view.xOf(fromNs), right: view.xOf(toNs), y });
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

	private paintBand(row: PlacedRow): void {
		const { store, view, manifest, workLooks } = this.scene;
		const blurNs = BLUR_PIXELS * view.nsPerPixel;
		const namedNs = NAMED_PIXELS * view.nsPerPixel;
		const seams: number[] = [];
		let lastEndNs = -Infinity;

		this.raster.clear(row.stripHeight > 0 || row.stream !== undefined);
		walk(store, row.data, view.startNs, view.endNs, {
			opens: (grainNs) => grainNs > blurNs,
			visit: (tile, item, fromNs, toNs): void => {
				this.raster.add(tile, item, fromNs, toNs);
				if (tile.what[item] < ITEM_SPAN) return;
				const label = manifest.labels[tile.what[item] - ITEM_SPAN];
				if (label.gpu || label.interval) {
					const touches = fromNs - lastEndNs < view.nsPerPixel;
					const isWide = toNs - fromNs >= PARTED_PIXELS * view.nsPerPixel;
					if (touches && isWide && (label.gpu || label.first)) seams.push(fromNs);
					lastEndNs = toNs;
				}
				if (toNs - fromNs < namedNs || isGap(label)) return;
				const wording = this.wording(row, label, tile.who[item]);
				const request = isOfRequest(label) && idInTile(manifest, tile, item);
				if (request) wording.texts.unshift(...wording.texts.map((text) => `#${request} ${text}`));
				this.addCaption(row, fromNs, toNs, wording);
			},
		});
		const [firstLine, endLine] = this.bandLines(row);
		this.raster.paint(this.pixels, firstLine, endLine, row.stream && workLooks.of);
		for (const timeNs of seams) this.paintSeam(view.xOf(timeNs), firstLine, endLine);
	}

	private paintMembers(row: PlacedRow, members: RowData[]): void {
		const { store, view, manifest } = this.scene;
		this.raster.clear();
		for (const member of members) {
			walk(store, member, view.startNs, view.endNs, {
				opens: (grainNs) => grainNs > MEMBER_BLUR_PIXELS * view.nsPerPixel,
				visit: (tile, item, fromNs, toNs) => this.raster.add(tile, item, fromNs, toNs),
			});
		}
		this.raster.blend();
		if (!manifest.cpus.includes(members[0])) this.raster.poolThreads();
		this.raster.paint(this.pixels, ...this.bandLines(row));
	}

	private paintGauge(row: PlacedRow, gauge: Gauge): void {
		const { store, view, looks } = this.scene;
		const { width, height } = this.image;
		const readings = new Readings(gauge, width);
		const column = (timeNs: number): number => view.xOf(timeNs) * this.ratio;
		const [firstLine, endLine] = this.bandLines(row);
		const [full, empty] = [pixel(looks[gauge.category].color), pixel(LOOKS.blank.color)];

		walk(store, row.data, view.startNs, view.endNs, {
			opens: (grainNs) => grainNs > BLUR_PIXELS * view.nsPerPixel,
			visit: (tile, item, fromNs, toNs): void => {
				readings.add(tile, item, column(fromNs), column(toNs));
				if (toNs - fromNs < NAMED_PIXELS * view.nsPerPixel || !tile.who[item]) return;
				const texts = [gaugeText(gauge.name, tile.who[item]), ""];
				this.addCaption(row, fromNs, toNs, { texts, ink: THEME.ink });
			},
		});
		for (let x = 0; x < width; x++) {
			const value = readings.at(x);
			if (value === undefined) continue;
			const level = endLine - Math.ceil(((endLine - firstLine) * value) / gauge.scale - 1e-6);
			for (let line = Math.max(0, firstLine); line < Math.min(endLine, height); line++) {
				this.pixels[line * width + x] = line < level ? empty : full;
			}
		}
	}

	private wording(row: PlacedRow, label: Label, who: number): Wording {
		const { manifest, looks, workLooks } = this.scene;
		const look = row.stream ? workLooks.of(label.category, who) : looks[label.category];
		const ink = inkOn(look.color);
		const backing = look.stripes === undefined ? undefined : look.color;
		const text = labelText(label);
		if (label.gpu) return { texts: spanTitles(label, workOf(manifest.gpu, who)), ink, backing };
		if (label.interval && who && row.track?.kind !== "intervals" && label.interval !== "queued") {
			const thread = whoTitle(manifest, who);
			return { texts: [`${thread}: ${text}`, row.track?.kind === "lock" ? thread : text], ink };
		}
		if (manifest.categories[label.category].busy) return { texts: [text], ink, backing };
		const isRest = look === LOOKS.idle || look === LOOKS.sleep;
		const texts = [text, causeWord(label) || label.name, ""];
		return { texts, ink: isRest ? THEME.faint : ink, backing };
	}

	private paintSeam(x: number, firstLine: number, endLine: number): void {
		const { width, height } = this.image;
		for (let line = Math.max(0, firstLine); line < Math.min(endLine, height); line++) {
			this.pixels[line * width + Math.round(x * this.ratio)] = pixel(THEME.paper);
		}
	}

	/** A thread's row is blank outside its life, and outside its host's trace. */
	private explainBlanks({ data, bandTop, bandHeight }: PlacedRow): void {
		const { store, view } = this.scene;
		const tile = data.tile === undefined ? undefined : store.row(data.tile);
		if (!tile) return;
		const y = canvasY(this.scene, bandTop + bandHeight / 2);
		const born = Math.min(view.xOf(tile.starts[0]), view.width);
		const gone = Math.max(view.xOf(tile.starts[tile.length]), 0);
		const { startNs = 0, endNs = view.durationNs } = data.window ?? {};
		const [start, end, last] = [startNs, endNs, view.durationNs].map((ns) =>
			Math.max(0, Math.min(view.xOf(ns), view.width)),
		);
		this.captions.push(
			{ texts: ["not started", ""], left: start, right: born, y, ink: BLANK_INK },
			{ texts: ["exited", ""], left: gone, right: end, y, ink: BLANK_INK },
			{ texts: ["not traced", ""], left: 0, right: start, y, ink: BLANK_INK },
			{ texts: ["not traced", ""], left: end, right: last, y, ink: BLANK_INK },
		);
	}

	private paintStrip(row: PlacedRow): void {
		const { stripHeight } = row;
		const top = canvasY(this.scene, row.bandTop - stripHeight);
		const { owners, quiet, width } = this.raster;
		const { layout } = this.scene;
		const endLine = Math.min(this.line(top + stripHeight - 1), this.image.height);

		for (let left = 0, right = 0; left < width; left = right) {
			while (right < width && owners[right] === owners[left] && quiet[right] === quiet[left])
				right++;
			const thread = layout.threadRow(owners[left])?.thread;
			if (!thread) continue;
			const color = pixel(layout.threadColors.get(thread) ?? THEME.rule);
			const firstLine = this.line(
				quiet[left] ? top + Math.max(0, stripHeight - QUIET_STRIP_HEIGHT) : top,
			);
			for (let line = Math.max(0, firstLine); line < endLine; line++) {
				for (let x = left; x < right; x++) this.pixels[line * width + x] = color;
			}
			if (stripHeight < LEAST_CAPTIONED_HEIGHT) continue;
			if (quiet[left] || right - left < NAMED_PIXELS * this.ratio) continue;
			this.captions.push({
				texts: [threadTitle(thread), threadName(thread)],
				left: left / this.ratio,
				right: right / this.ratio,
				y: top + (stripHeight - 1) / 2,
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
