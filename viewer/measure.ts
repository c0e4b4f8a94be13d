// SPDX-License-Identifier: BSD-3-Clause
// Dragging to measure: the stretch, its rows, and how it is drawn.
import type { App, Measured } from "./app";
import { byId } from "./dom";
import { AXIS_HEIGHT } from "./draw-axis";
import { exactTime } from "./format";
import type { Layout, Row } from "./layout";
import { css, THEME } from "./palette";
import { placeIn, placeText } from "./place-text";
import { canvasY, edgesOf, layoutY, type Position, type Scene } from "./scene";
import { accent } from "./theme";
import type { Stretch } from "./view";

const SHADE_OPACITY = 0.12;
const LABEL = { top: 4, height: AXIS_HEIGHT - 4, padding: 6 };
/** Thin, so that the axis stays readable inside a measured stretch. */
const BAR_HEIGHT = 4;

/** A group counts as its rows, and a row that shows twice counts once. */
function rowsMeant(layout: Layout, picked: Row[] | undefined): Row[] {
	if (!picked) return [...layout.cpus, ...layout.streams.flat()];
	const rows = picked.flatMap((row) => (row.group ? (row.children ?? []) : [row]));
	return [...new Map(rows.map((row) => [row.data, row])).values()];
}

function measuredOf(
	{ layout, view }: Scene,
	stretch: Stretch,
	picked?: Row[],
): Measured | undefined {
	const inTrace = (ns: number): number => Math.round(Math.max(0, Math.min(ns, view.durationNs)));
	const [startNs, endNs] = [inTrace(stretch.startNs), inTrace(stretch.endNs)];
	const some = picked?.length ? picked : undefined;
	return endNs > startNs
		? { startNs, endNs, picked: some, rows: rowsMeant(layout, some) }
		: undefined;
}

/** With no rows, measures all CPUs and streams. */
export function measureRows(app: App, stretch: Stretch, picked?: Row[]): void {
	app.measure(measuredOf(app.scene, stretch, picked));
	if (app.measured && app.panel.shown !== "flame") app.panel.show("selection");
}

function drawLength({ context, view }: Scene, stretch: Stretch): void {
	const [left, right] = edgesOf(view, stretch);
	const text = exactTime(stretch.endNs - stretch.startNs);
	const width = context.measureText(text).width + 2 * LABEL.padding;
	const x = Math.round(Math.max(0, Math.min((left + right - width) / 2, view.width - width)));
	context.fillRect(left, AXIS_HEIGHT - BAR_HEIGHT, right - left + 1, BAR_HEIGHT);
	context.fillRect(x, LABEL.top, width, LABEL.height);
	context.fillStyle = css(THEME.paper);
	context.fillText(text, x + LABEL.padding, LABEL.top + LABEL.height / 2 + 1);
}

/** The measure that is being dragged out. */
export class Ruler {
	private anchor?: { timeNs: number; y: number };
	private draft?: Measured;

	constructor(private readonly app: App) {
		app.timeline.topOverlays.push((scene) => this.draw(scene));
	}

	start({ x, y }: Position): void {
		this.anchor = { timeNs: this.app.scene.view.timeAt(x), y };
	}

	stretchTo({ x, y }: Position): void {
		const { scene } = this.app;
		if (!this.anchor) return;
		const times = [
			this.anchor.timeNs,
			scene.view.timeAt(Math.max(0, Math.min(x, scene.view.width))),
		];
		const ys = [this.anchor.y, Math.max(scene.headHeight, Math.min(y, scene.height))];
		const [top, bottom] = [layoutY(scene, Math.min(...ys)), layoutY(scene, Math.max(...ys))];
		const crossed = this.anchor.y < scene.headHeight ? [] : scene.layout.rowsBetween(top, bottom);
		const stretch = { startNs: Math.min(...times), endNs: Math.max(...times) };
		this.draft = measuredOf(
			scene,
			stretch,
			crossed.filter((row) => scene.layout.hasBand(row)),
		);
	}

	finish(): void {
		if (this.draft) measureRows(this.app, this.draft, this.draft.picked);
		this.cancel();
	}

	cancel(): void {
		this.anchor = this.draft = undefined;
	}

	private draw(scene: Scene): void {
		const { context, view, height } = scene;
		const measured = this.draft ?? this.app.measured;
		if (!measured || !view.overlaps(measured)) return;
		const [left, right] = edgesOf(view, measured);

		context.fillStyle = context.strokeStyle = accent();
		context.lineWidth = 2;
		for (const x of [left, right]) context.fillRect(x, AXIS_HEIGHT, 1, height);
		for (const [top, bottom] of this.boxesOf(measured)) {
			if (measured.picked) context.strokeRect(left, top, right - left + 1, bottom - top);
			context.globalAlpha = SHADE_OPACITY;
			context.fillRect(left, top, right - left, bottom - top);
			context.globalAlpha = 1;
		}
		drawLength(scene, measured);
	}

	/** One for each run of its rows, since a sort or a pin may have put others between them. */
	private boxesOf({ picked }: Measured): [top: number, bottom: number][] {
		const { scene, timeline } = this.app;
		if (!picked) return [[scene.headHeight, scene.height]];
		const keys = new Set(picked.map(({ key }) => key));
		const rows = timeline.rowsInView();
		const boxes: [number, number][] = [];
		for (const [i, row] of rows.entries()) {
			if (!keys.has(row.key)) continue;
			if (!keys.has(rows[i - 1]?.key))
				boxes.push([Math.max(scene.headHeight, canvasY(scene, row.top) - 1), 0]);
			boxes[boxes.length - 1][1] = canvasY(scene, row.bandTop + row.bandHeight) + 1;
		}
		return boxes;
	}
}

export function installMeasure(app: App): Ruler {
	const { scene, commands } = app;
	const chooseDrag = (measures: boolean): void => {
		byId("drag-measures").setAttribute("aria-pressed", String(measures));
		byId("drag-pans").setAttribute("aria-pressed", String(!measures));
	};
	byId("drag-pans").addEventListener("click", () => chooseDrag(false));
	byId("drag-measures").addEventListener("click", () => chooseDrag(true));
	commands.add({
		keys: ["m"],
		title: "Switch dragging between pan and measure",
		run: () => chooseDrag(byId("drag-measures").ariaPressed !== "true"),
	});
	commands.add({
		keys: ["b"],
		title: "Break down the time on show",
		run: () => measureRows(app, scene.view),
	});
	app.address.keep("measure", {
		get: () => app.measured && placeText(app.measured, app.measured.picked),
		set(text): void {
			const place = placeIn(scene, text);
			app.measure(place && measuredOf(scene, place, place.rows));
		},
	});
	return new Ruler(app);
}
