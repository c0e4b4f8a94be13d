// SPDX-License-Identifier: BSD-3-Clause
// A picture of the timeline as it stands, with a title, the rows' names and the legend.
import type { App } from "./app";
import { byId } from "./dom";
import { exactTime, printable } from "./format";
import { SECTION_HEIGHT } from "./layout";
import { css, FONT, THEME } from "./palette";
import { LABEL_HEIGHT, namedRows } from "./row-labels";
import { rowTitle, sectionTitle } from "./row-titles";
import { canvasY, fitText } from "./scene";
import { SvgContext, svgElement } from "./svg-context";

const TITLE_HEIGHT = 28;
const LEGEND_LINE = 18;
const MARGIN = 12;
const INDENT = 12;
const SWATCH = 10;
const FIGURE_WIDTH = 48;
/** Twice the window's own size stays sharp in a document. */
const PNG_SCALE = 2;

type Context = CanvasRenderingContext2D;

/** The context draws in a box that starts at `x` and `y`, and is cut off at its edges. */
function box(
	app: App,
	root: SVGElement,
	x: number,
	y: number,
	width: number,
	height: number,
): Context {
	const { canvas } = app.timeline;
	const inner = root.appendChild(svgElement("svg", { x, y, width, height }));
	return new SvgContext(inner, canvas, canvas.width / app.scene.view.width).asCanvasContext;
}

function drawNames({ scene, timeline }: App, context: Context, gutter: number): void {
	const { layout, manifest } = scene;
	const isClear = (y: number): boolean => y > scene.headHeight;
	for (const row of namedRows(timeline.rowsInView())) {
		const { name, id, aside, figure = "" } = rowTitle(manifest, row, layout.hasBand(row));
		const x = MARGIN + INDENT * (row.depth + 1);
		const y = canvasY(scene, row.bandTop + Math.max(row.bandHeight, LABEL_HEIGHT) / 2);
		if (!isClear(y)) continue;
		const text = [name, id, aside].filter(Boolean).join(" ");
		context.fillStyle = css(name ? THEME.ink : THEME.faint);
		context.fillText(fitText(context, text, gutter - x - FIGURE_WIDTH), x, y);
		context.fillStyle = css(THEME.faint);
		context.fillText(figure, gutter - MARGIN / 2 - context.measureText(figure).width, y);
	}
	context.fillStyle = css(THEME.ink);
	context.font = `600 ${FONT}`;
	for (const section of layout.sections) {
		const y = canvasY(scene, (section.top ?? -Infinity) + SECTION_HEIGHT / 2);
		if (isClear(y - layout.stuckHeight) && y < scene.height)
			context.fillText(sectionTitle(section), MARGIN, y);
	}
}

/** Copies the page's legend, and returns its height. */
function drawLegend(context: Context, width: number): number {
	let [x, y] = [MARGIN, LEGEND_LINE / 2];
	for (const item of byId("legend").querySelectorAll("li")) {
		const color = item.querySelector<HTMLElement>(".swatch")?.style.backgroundColor;
		const text = [...item.childNodes]
			.map((node) => node.textContent)
			.join(" ")
			.trim();
		context.font = item.classList.contains("title") ? `600 ${FONT}` : FONT;
		const indent = color ? SWATCH + 4 : 0;
		const room = indent + context.measureText(text).width + MARGIN;
		if (x + room > width) [x, y] = [MARGIN, y + LEGEND_LINE];
		context.fillStyle = color ?? "";
		if (color) context.fillRect(x, y - SWATCH / 2, SWATCH, SWATCH);
		context.fillStyle = css(THEME.ink);
		context.fillText(text, x + indent, y);
		x += room;
	}
	return y + LEGEND_LINE;
}

export async function pictureAsSvg(app: App): Promise<string> {
	const { scene, timeline } = app;
	const { view, layout, manifest } = scene;
	await timeline.drawFully();
	const gutter = timeline.canvas.offsetLeft;
	const width = gutter + view.width + MARGIN;
	const plotHeight = Math.min(scene.height, canvasY(scene, layout.height) + MARGIN / 2);
	const root = svgElement("svg", { width, style: `font:${FONT}` });
	root.append(
		svgElement("style"),
		svgElement("rect", { width: "100%", height: "100%", fill: css(THEME.paper) }),
	);
	(root.firstChild as SVGElement).textContent = "text{dominant-baseline:central;white-space:pre}";

	const title = box(app, root, 0, 0, width, TITLE_HEIGHT);
	const stretch = `${exactTime(Math.round(view.startNs))} to ${exactTime(Math.round(view.endNs))}`;
	title.font = `600 ${FONT}`;
	title.fillStyle = css(THEME.ink);
	title.fillText(`${printable(manifest.file)}: ${stretch}`, MARGIN, TITLE_HEIGHT / 2);
	timeline.replay(box(app, root, gutter, TITLE_HEIGHT, view.width, plotHeight));
	drawNames(app, box(app, root, 0, TITLE_HEIGHT, width, plotHeight), gutter);
	const legendTop = TITLE_HEIGHT + plotHeight + MARGIN / 2;
	const legendHeight = drawLegend(
		box(app, root, 0, legendTop, width, scene.height + TITLE_HEIGHT),
		width,
	);
	root.setAttribute("height", String(Math.ceil(legendTop + legendHeight)));
	root.setAttribute("viewBox", `0 0 ${width} ${root.getAttribute("height")}`);
	return new XMLSerializer().serializeToString(root);
}

export async function pictureAsPng(app: App): Promise<Blob> {
	const image = new Image();
	image.src = `data:image/svg+xml,${encodeURIComponent(await pictureAsSvg(app))}`;
	await image.decode();
	const canvas = document.createElement("canvas");
	canvas.width = image.width * PNG_SCALE;
	canvas.height = image.height * PNG_SCALE;
	canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
	const png = await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve));
	if (!png) throw new Error("the picture is too large for this browser. Make the window smaller");
	return png;
}
