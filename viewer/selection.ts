// SPDX-License-Identifier: BSD-3-Clause
// The selected span: picking it, stepping from it, its outline, and its field in the address.
import type { App, Place } from "./app";
import { gaugeOf } from "./gauge";
import { bandHeightOf, type Row } from "./layout";
import { css, THEME } from "./palette";
import { placeIn, placeText } from "./place-text";
import { spanAt } from "./query";
import { bandMiddle, edgesOf, type Position, type Scene } from "./scene";
import { isGap } from "./span-names";

function showDetails(app: App): void {
	app.panel.show("details");
	// The panel may have opened over it.
	if (app.selected?.row) app.timeline.scrollToRow(app.selected.row);
}

export async function selectAt(app: App, position: Position): Promise<void> {
	const hover = await app.exactly(() => app.timeline.hoverAt(position));
	const timeNs = Math.round(app.scene.view.timeAt(position.x));
	app.select(hover && { ...(hover.place ?? { startNs: timeNs, endNs: timeNs }), hover });
	if (hover) showDetails(app);
}

/** With no span selected, starts in the middle of the view, on the measured row or the first. */
async function step(app: App, forward: boolean): Promise<void> {
	const { store, view, manifest } = app.scene;
	const { selected, measured } = app;
	const hasSpans = (row: Row): boolean => row.data.tile !== undefined;
	const row = selected?.row ?? (measured?.picked ?? app.timeline.rowsInView()).find(hasSpans);
	if (!row) return;
	let timeNs = view.timeAt(view.width / 2);
	if (selected?.row) timeNs = forward ? selected.endNs : selected.startNs - 1;
	const span = await app.exactly(() => {
		const next = spanAt(store, row.data, timeNs);
		if (!next || row.lane === undefined || !isGap(next.label) || gaugeOf(manifest, row))
			return next;
		return spanAt(store, row.data, forward ? next.endNs : next.startNs - 1);
	});
	if (!span) return;
	const place = { row, startNs: span.startNs, endNs: span.endNs };
	app.select(place);
	app.reveal(place, false);
	showDetails(app);
}

/** Two lines, so that one shows on any colour. */
function outline(scene: Scene, place: Place): void {
	const { context, view } = scene;
	const middle = bandMiddle(scene, place.row);
	if (!place.row || middle === undefined || !view.overlaps(place)) return;
	const [left, right] = edgesOf(view, place);
	const height = bandHeightOf(place.row);
	for (const [color, outset] of [
		[THEME.ink, 2],
		[THEME.paper, 0.5],
	]) {
		context.strokeStyle = css(color);
		context.lineWidth = outset > 1 ? 2 : 1;
		context.strokeRect(
			left - outset,
			middle - height / 2 - outset,
			Math.max(1, right - left) + 2 * outset,
			height + 2 * outset,
		);
	}
}

export function installSelection(app: App): void {
	const { commands, scene } = app;
	app.addOverlay(() => app.selected && outline(scene, app.selected));
	app.address.keep("sel", {
		get: () => app.selected?.row && placeText(app.selected),
		set: (text) => app.select(placeIn(scene, text)),
	});
	commands.add({
		keys: [","],
		title: "Select the span before",
		run: () => step(app, false).catch(app.fail),
	});
	commands.add({
		keys: ["."],
		title: "Select the span after",
		run: () => step(app, true).catch(app.fail),
	});
	commands.add({
		keys: ["f"],
		title: "Zoom to what is selected or measured",
		run(): void {
			const measuredLast = app.measured && (!app.selected || app.panel.shown === "selection");
			if (measuredLast && app.measured) scene.view.frame(app.measured, 0.05);
			else if (app.selected) app.reveal(app.selected);
		},
	});
	commands.add({
		keys: ["Escape"],
		title: "Select nothing; then close the panel",
		run(): void {
			if (!app.selected && !app.measured) app.panel.show(undefined);
			app.select(undefined);
			app.measure(undefined);
		},
	});
}
