// SPDX-License-Identifier: BSD-3-Clause
// Draws the heat map: ranks down, steps across, and the cost of each beside them.
import { roughTime } from "./format";
import type { Job, Place } from "./job";
import { Axis } from "./job-axis";
import { type Coloring, HUNG, type Levels, levelsOf, paintOf, UNKNOWN, WARM } from "./job-levels";
import { css, FONT, THEME } from "./palette";
import { fitText } from "./scene";
import { accent } from "./theme";

const MARGIN = { left: 124, top: 62, right: 96, bottom: 8 };
const MOST_CELL = { width: 96, height: 36 };
const LABEL = { height: 16, gap: 6 };
const FULL_BAR_JITTERS = 4;
const COST_BAR = { top: 6, height: 28, width: 78 };
/** Larger blocks get a line between them. Smaller ones that are late get a ring, if they are few. */
const ROOMY_PIXELS = 9;
const RING = { most: 40, radius: 8 };
/** A count of ranks that is this far above those present is a fault, and gets no rows. */
const MOST_MISSING = 100_000;

export const ORDERS = { rank: "By rank", cost: "Costliest first" };

/** A rank that no file has is a line too. */
export interface Line {
	number: number;
	rank?: number;
}

/** Indexes of a line and of a step. */
export interface Spot {
	line: number;
	step: number;
}

type Block = [first: number, end: number];

function linesOf({ manifest: { ranks, worldSize } }: Job, order: keyof typeof ORDERS): Line[] {
	const lines: Line[] = ranks.map(({ number }, rank) => ({ number, rank }));
	const present = new Set(ranks.map(({ number }) => number));
	for (let number = 0; number < worldSize && worldSize < ranks.length + MOST_MISSING; number++) {
		if (!present.has(number)) lines.push({ number });
	}
	const costOf = ({ rank }: Line): number =>
		order === "cost" && rank !== undefined ? (ranks[rank].costNs ?? -1) : -1;
	return lines.sort((a, b) => costOf(b) - costOf(a) || a.number - b.number);
}

/** 1, 2, 5, 10 and so on: the least that is at least `least`. */
function roundStride(least: number): number {
	const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
	return power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
}

export class Plot {
	readonly across: Axis;
	readonly down: Axis;
	lines: Line[];
	levels: Levels;
	private readonly context: CanvasRenderingContext2D;
	/** Undefined if every step has one. */
	readonly stepsWithTimeline?: number[];

	constructor(
		private readonly job: Job,
		private readonly canvas: HTMLCanvasElement,
	) {
		const { steps, excerpts } = job.manifest;
		this.context = canvas.getContext("2d") as CanvasRenderingContext2D;
		this.lines = linesOf(job, "rank");
		this.levels = levelsOf(job, "blame");
		this.across = new Axis(steps.length, steps.length > 1 ? MOST_CELL.width : 3 * MOST_CELL.width);
		this.down = new Axis(this.lines.length, MOST_CELL.height);
		const cutFor = new Set(excerpts.map(({ step }) => step));
		if (!cutFor.has(undefined) && cutFor.size < steps.length) {
			this.stepsWithTimeline = [...cutFor] as number[];
		}
	}

	order(order: keyof typeof ORDERS): void {
		this.lines = linesOf(this.job, order);
	}

	color(coloring: Coloring): void {
		this.levels = levelsOf(this.job, coloring);
	}

	placeOf({ line, step }: Spot): Place | undefined {
		const { rank } = this.lines[line];
		return rank === undefined ? undefined : { rank, step };
	}

	spotOf({ rank, step }: Place): Spot {
		return { line: this.lines.findIndex((line) => line.rank === rank), step };
	}

	levelAt(spot: Spot): number {
		const place = this.placeOf(spot);
		return place ? this.levels.cells[this.job.cellOf(place)] : UNKNOWN;
	}

	/** Of the block at a point of the canvas, the cell that gives it its colour. */
	spotAt(x: number, y: number): Spot | undefined {
		const [line, step] = [this.down.cellAt(y - MARGIN.top), this.across.cellAt(x - MARGIN.left)];
		if (line === undefined || step === undefined) return undefined;
		const [lines, steps] = [this.down.blockOf(line), this.across.blockOf(step)];
		let best = { line, step };
		for (let line = lines[0]; line < lines[1]; line++) {
			for (let step = steps[0]; step < steps[1]; step++) {
				if (this.levelAt({ line, step }) > this.levelAt(best)) best = { line, step };
			}
		}
		return best;
	}

	/** Of its block, on the canvas. */
	boxOf({ line, step }: Spot): DOMRect {
		const box = this.blockBox(this.down.blockOf(line), this.across.blockOf(step));
		return new DOMRect(box.x + MARGIN.left, box.y + MARGIN.top, box.width, box.height);
	}

	resize(): void {
		const canvas = this.canvas;
		canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
		canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
		this.across.resize(canvas.clientWidth - MARGIN.left - MARGIN.right);
		this.down.resize(canvas.clientHeight - MARGIN.top - MARGIN.bottom);
	}

	draw(): void {
		const { context, canvas, across, down } = this;
		context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
		context.translate(MARGIN.left, MARGIN.top);
		context.font = FONT;
		context.textBaseline = "middle";
		this.within(0, 0, across.pixels, down.pixels, () => this.drawCells());
		this.within(0, -MARGIN.top, across.pixels, MARGIN.top, () => this.drawStepCosts());
		this.within(across.pixels, 0, MARGIN.right, down.pixels, () => this.drawRankCosts());
		this.drawLabels();
	}

	private within(x: number, y: number, width: number, height: number, draw: () => void): void {
		const { context } = this;
		context.save();
		context.beginPath();
		context.rect(x, y, width, height);
		context.clip();
		draw();
		context.restore();
	}

	private blockBox(lines: Block, steps: Block): DOMRect {
		const [left, right] = steps.map((step) => this.across.pixelOf(step));
		const [top, bottom] = lines.map((line) => this.down.pixelOf(line));
		return new DOMRect(left, top, right - left, bottom - top);
	}

	private fills(): (string | CanvasPattern)[] {
		return Array.from({ length: HUNG + 1 }, (_, level) => {
			const { color, stripes } = paintOf(level);
			if (stripes === undefined) return css(color);
			const tile = Object.assign(document.createElement("canvas"), { width: 5, height: 5 });
			const pen = tile.getContext("2d") as CanvasRenderingContext2D;
			pen.fillStyle = css(color);
			pen.fillRect(0, 0, 5, 5);
			pen.fillStyle = css(stripes);
			for (let i = 0; i < 5; i++) pen.fillRect(i, 4 - i, 1, 1);
			return this.context.createPattern(tile, "repeat") as CanvasPattern;
		});
	}

	/** The highest level of each block of steps. */
	private pooled([first, end]: Block, columns: Block[]): Uint8Array {
		const { cells } = this.levels;
		const highest = new Uint8Array(columns.length);
		for (const { rank } of this.lines.slice(first, end)) {
			const base = this.job.cellOf({ rank: rank ?? 0, step: 0 });
			for (let column = 0; column < columns.length; column++) {
				let level = Math.max(highest[column], rank === undefined ? UNKNOWN : 0);
				const stop = rank === undefined ? 0 : base + columns[column][1];
				for (let i = base + columns[column][0]; i < stop; i++)
					if (cells[i] > level) level = cells[i];
				highest[column] = level;
			}
		}
		return highest;
	}

	private drawCells(): void {
		const { context, across, down } = this;
		const [fills, columns] = [this.fills(), across.blocks()];
		const [gapX, gapY] = [across, down].map(({ cellPixels }) => Number(cellPixels >= ROOMY_PIXELS));
		const late: DOMRect[] = [];
		for (const lines of down.blocks()) {
			for (const [column, level] of this.pooled(lines, columns).entries()) {
				const box = this.blockBox(lines, columns[column]);
				context.fillStyle = fills[level];
				context.fillRect(box.x, box.y, box.width - gapX, box.height - gapY);
				if (level >= WARM) late.push(box);
			}
		}
		context.strokeStyle = css(THEME.ink);
		for (const { x, y, width, height } of gapX || gapY || late.length > RING.most ? [] : late) {
			context.beginPath();
			context.arc(x + width / 2, y + height / 2, RING.radius, 0, 2 * Math.PI);
			context.stroke();
		}
	}

	private barFill(standsOut: boolean): string {
		return css(standsOut ? paintOf(WARM + 1).color : THEME.faint);
	}

	private drawStepCosts(): void {
		const { context, across } = this;
		const { steps } = this.job.manifest;
		const mostNs = this.fullScaleNs(steps);
		const bottom = COST_BAR.top + COST_BAR.height - MARGIN.top;
		for (const [first, end] of across.blocks()) {
			const some = steps.slice(first, end);
			const height =
				(COST_BAR.height * Math.max(...some.map(({ costNs }) => costNs ?? 0))) / mostNs;
			const [left, right] = [across.pixelOf(first), across.pixelOf(end)];
			context.fillStyle = this.barFill(some.some(({ worst }) => worst !== null));
			context.fillRect(left, bottom - height, right - left - 1, height);
		}
		context.fillStyle = css(THEME.rule);
		context.fillRect(0, bottom, across.pixels, 1);
		context.fillStyle = accent();
		for (const step of this.stepsWithTimeline ?? []) {
			const [left, right] = across.blockOf(step).map((each) => across.pixelOf(each));
			context.fillRect(left, -5, right - left - 1, 3);
		}
	}

	private drawRankCosts(): void {
		const { context, across, down } = this;
		const { ranks } = this.job.manifest;
		const mostNs = this.fullScaleNs(ranks);
		const left = across.pixels + LABEL.gap;
		for (const [first, end] of down.blocks()) {
			const some = this.lines.slice(first, end).flatMap(({ rank }) => ranks[rank ?? -1] ?? []);
			const width =
				(COST_BAR.width * Math.max(0, ...some.map(({ costNs }) => costNs ?? 0))) / mostNs;
			const [top, bottom] = [down.pixelOf(first), down.pixelOf(end)];
			context.fillStyle = this.barFill(some.some(({ lateSteps }) => lateSteps !== undefined));
			context.fillRect(left, top, width, bottom - top - 1);
		}
		context.fillStyle = css(THEME.rule);
		context.fillRect(left - 1, 0, 1, down.pixels);
	}

	/** Jitter alone does not fill a bar. */
	private fullScaleNs(items: { costNs: number | null }[]): number {
		const { noiseNs, manifest } = this.job;
		const leastNs =
			noiseNs * Math.max(FULL_BAR_JITTERS, items === manifest.ranks ? manifest.steps.length : 0);
		return items.reduce((most, { costNs }) => Math.max(most, costNs ?? 0), leastNs);
	}

	private drawLabels(): void {
		const { context, across, down, job } = this;
		const { ranks, steps, stepSource } = job.manifest;
		const label = (text: string, x: number, y: number, align: CanvasTextAlign, faint = true) => {
			context.fillStyle = css(faint ? THEME.faint : THEME.ink);
			context.textAlign = align;
			context.fillText(text, x, y);
		};
		const ticks = (axis: Axis, pixels: number): [number, number][] => {
			const stride = roundStride(pixels / axis.cellPixels);
			const first = Math.floor(axis.start / stride) * stride;
			return Array.from(
				{ length: Math.ceil(axis.length / stride) + 1 },
				(_, i) => first + i * stride,
			)
				.map((cell): [number, number] => [cell, axis.pixelOf(cell + 0.5)])
				.filter(([cell, pixel]) => cell < axis.count && pixel >= 0 && pixel <= axis.pixels);
		};
		const costY = COST_BAR.top + COST_BAR.height / 2 - MARGIN.top;
		const stepWord = { none: "No steps", marked: "Step", inferred: "Inferred step" }[stepSource];
		label(`Cost, to ${roughTime(this.fullScaleNs(steps))}`, -LABEL.gap, costY, "right");
		label(stepWord, -3 * LABEL.gap, -LABEL.height, "right");
		label("Cost, to", across.pixels + LABEL.gap, -1.5 * LABEL.height, "left");
		label(roughTime(this.fullScaleNs(ranks)), across.pixels + LABEL.gap, -10, "left");
		const widest = context.measureText(String(steps[steps.length - 1].number)).width;
		for (const [step, x] of stepSource === "none" ? [] : ticks(across, widest + LABEL.height)) {
			label(String(steps[step].number), x, -LABEL.height, "center", false);
		}
		let lastHost = "";
		for (const [line, y] of ticks(down, LABEL.height)) {
			const { number, rank } = this.lines[line];
			const host = rank === undefined ? "missing" : job.hostOfFile(ranks[rank].file);
			const text = `rank ${number}`;
			const room = MARGIN.left - 3 * LABEL.gap - context.measureText(text).width;
			label(text, -LABEL.gap, y, "right", false);
			if (host !== lastHost)
				label(fitText(context, host, room), LABEL.gap - MARGIN.left, y, "left");
			lastHost = host;
		}
	}
}
