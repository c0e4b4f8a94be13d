// SPDX-License-Identifier: BSD-3-Clause
// Shows a hover: a box beside the pointer, and an outline on the canvas.
import { byId, factElements, make, swatch } from "./dom";
import type { Hover } from "./hover";
import { css, THEME } from "./palette";
import { canvasY, edgesOf, type Position, type Scene } from "./scene";

const DISTANCE = 16;

function outline(scene: Scene, place: NonNullable<Hover["place"]>): void {
	const { context, view } = scene;
	const [left, right] = edgesOf(view, place);
	const top = canvasY(scene, place.row.bandTop);
	if (top < scene.headHeight) return;
	context.strokeStyle = css(THEME.ink);
	context.lineWidth = 1;
	context.strokeRect(left - 0.5, top - 0.5, right - left + 1, place.row.bandHeight + 1);
}

/** After the pointer if there is room, and otherwise before it. */
function beside(pointer: number, size: number, limit: number): string {
	const after = pointer + DISTANCE;
	return `${after + size <= limit ? after : Math.max(0, pointer - DISTANCE - size)}px`;
}

export function hideTooltip(): void {
	byId("tooltip").hidden = true;
}

/** Beside a point of the window. */
export function showTooltipAt(x: number, y: number, parts: (Node | string)[]): void {
	const box = byId("tooltip");
	box.replaceChildren(...parts);
	box.hidden = false;
	// Measured at the left, where the window's edge does not squeeze it.
	box.style.left = "0";
	box.style.top = beside(y, box.offsetHeight, window.innerHeight);
	box.style.left = beside(x, box.offsetWidth, window.innerWidth);
}

export function showTooltip(scene: Scene, hover: Hover, pointer: Position): void {
	const canvas = scene.context.canvas.getBoundingClientRect();

	if (hover.place) outline(scene, hover.place);
	showTooltipAt(canvas.left + pointer.x, canvas.top + pointer.y, [
		make("h2", "", hover.look ? swatch(hover.look) : "", hover.title),
		make("dl", "facts", ...factElements(hover.facts)),
		hover.remark ? make("p", "", hover.remark) : "",
		hover.fullName ? make("p", "full-name", hover.fullName) : "",
	]);
}
