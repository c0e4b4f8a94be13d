// SPDX-License-Identifier: BSD-3-Clause
// As much of a canvas's context as the timeline uses, but writing SVG.
import { css, FONT } from "./palette";

const SVG = "http://www.w3.org/2000/svg";
const ANCHORS: Record<string, string> = { center: "middle", right: "end", end: "end" };

let clips = 0;

type Attributes = Record<string, string | number | undefined>;

export function svgElement(tag: string, attributes: Attributes = {}): SVGElement {
	const element = document.createElementNS(SVG, tag);
	for (const [name, value] of Object.entries(attributes)) {
		if (value === undefined) continue;
		element.setAttribute(name, typeof value === "number" ? short(value) : value);
	}
	return element;
}

function short(value: number): string {
	return String(Number(value.toFixed(2)));
}

/** A path for each colour, made of rectangles that grow downwards while they can. */
function outlines({ data, width, height }: ImageData): Map<number, string[]> {
	const pixels = new Uint32Array(data.buffer);
	const paths = new Map<number, string[]>();
	const isRun = (y: number, left: number, right: number, pixel: number): boolean => {
		const line = pixels.subarray(y * width, (y + 1) * width);
		const endsThere = line[left - 1] !== pixel && line[right] !== pixel;
		return (
			y >= 0 &&
			y < height &&
			endsThere &&
			line.subarray(left, right).every((each) => each === pixel)
		);
	};
	for (let y = 0; y < height; y++) {
		for (let left = 0, right = 0; left < width; left = right) {
			const pixel = pixels[y * width + left];
			while (right < width && pixels[y * width + right] === pixel) right++;
			if (isRun(y - 1, left, right, pixel)) continue;
			let bottom = y + 1;
			while (isRun(bottom, left, right, pixel)) bottom++;
			const color = ((pixel & 255) << 16) | (pixel & 0xff00) | ((pixel >> 16) & 255);
			const rectangle = `M${left} ${y}H${right}V${bottom}H${left}`;
			if (!paths.get(color)?.push(rectangle)) paths.set(color, [rectangle]);
		}
	}
	return paths;
}

export class SvgContext {
	fillStyle = "#000";
	strokeStyle = "#000";
	lineWidth = 1;
	globalAlpha = 1;
	font = FONT;
	textAlign = "left";
	private dashes: number[] = [];
	private path = "";
	private readonly saved: Partial<SvgContext>[] = [];
	private readonly measurer = document
		.createElement("canvas")
		.getContext("2d") as CanvasRenderingContext2D;

	/** An image has `ratio` pixels for each unit of the rest. */
	constructor(
		private parent: SVGElement,
		readonly canvas: { width: number; height: number },
		private readonly ratio: number,
	) {}

	get asCanvasContext(): CanvasRenderingContext2D {
		return this as unknown as CanvasRenderingContext2D;
	}

	save(): void {
		this.saved.push({ ...this });
	}

	restore(): void {
		Object.assign(this, this.saved.pop(), { path: this.path });
	}

	setLineDash(dashes: number[]): void {
		this.dashes = dashes;
	}

	measureText(text: string): TextMetrics {
		this.measurer.font = this.font;
		return this.measurer.measureText(text);
	}

	/** `y` is the middle of the line. */
	fillText(text: string, x: number, y: number): void {
		if (!text) return;
		const style = this.font === FONT ? undefined : `font:${this.font}`;
		const element = this.add("text", {
			x,
			y,
			fill: this.fillStyle,
			style,
			"text-anchor": ANCHORS[this.textAlign],
		});
		// XML has no way to write these.
		element.textContent = text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd");
	}

	fillRect(x: number, y: number, width: number, height: number): void {
		if (width > 0 && height > 0) this.add("rect", { x, y, width, height, fill: this.fillStyle });
	}

	strokeRect(x: number, y: number, width: number, height: number): void {
		if (width > 0 && height > 0) this.add("rect", { x, y, width, height, ...this.pen() });
	}

	beginPath(): void {
		this.path = "";
	}

	moveTo(x: number, y: number): void {
		this.path += `M${short(x)} ${short(y)}`;
	}

	lineTo(x: number, y: number): void {
		this.path += `${this.path ? "L" : "M"}${short(x)} ${short(y)}`;
	}

	rect(x: number, y: number, width: number, height: number): void {
		this.moveTo(x, y);
		this.path += `h${short(width)}v${short(height)}h${short(-width)}Z`;
	}

	/** Clockwise, in two halves, since SVG cannot draw a whole circle as one arc. */
	arc(x: number, y: number, radius: number, from: number, to: number): void {
		this.lineTo(x + radius * Math.cos(from), y + radius * Math.sin(from));
		for (const angle of [(from + to) / 2, to]) {
			const end = `${short(x + radius * Math.cos(angle))} ${short(y + radius * Math.sin(angle))}`;
			this.path += `A${radius} ${radius} 0 0 1 ${end}`;
		}
	}

	closePath(): void {
		if (this.path) this.path += "Z";
	}

	fill(): void {
		this.add("path", { d: this.path, fill: this.fillStyle });
	}

	stroke(): void {
		this.add("path", { d: this.path, ...this.pen() });
	}

	clip(): void {
		const id = `clip${++clips}`;
		this.add("clipPath", { id }).append(svgElement("path", { d: this.path }));
		this.parent = this.add("g", { "clip-path": `url(#${id})` });
	}

	putImageData(image: ImageData): void {
		const group = this.add("g", {
			transform: `scale(${1 / this.ratio})`,
			"shape-rendering": "crispEdges",
		});
		for (const [color, rectangles] of outlines(image)) {
			group.append(svgElement("path", { fill: css(color), d: rectangles.join("") }));
		}
	}

	private pen(): Attributes {
		const dashes = this.dashes.join(" ") || undefined;
		return {
			fill: "none",
			stroke: this.strokeStyle,
			"stroke-width": this.lineWidth,
			"stroke-dasharray": dashes,
		};
	}

	private add(tag: string, attributes: Attributes): SVGElement {
		const opacity = this.globalAlpha < 1 ? this.globalAlpha : undefined;
		return this.parent.appendChild(svgElement(tag, { ...attributes, opacity }));
	}
}
