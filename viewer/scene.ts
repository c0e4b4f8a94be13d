// SPDX-License-Identifier: BSD-3-Clause
// What every part of a frame is drawn from.
import { bandHeightOf, type Layout, type Row } from "./layout";
import type { Look } from "./palette";
import type { Manifest } from "./source";
import type { Store } from "./store";
import type { Stretch, View } from "./view";
import type { WorkLooks } from "./work-looks";

/** Far enough for an outline to be out of sight. */
const OUTSIDE = 4;

export interface Scene {
	readonly manifest: Manifest;
	readonly store: Store;
	readonly view: View;
	readonly layout: Layout;
	/** By category. */
	looks: Look[];
	workLooks: WorkLooks;
	/** Scaled so that it takes CSS pixels. */
	context: CanvasRenderingContext2D;
	/** Of the axis and the marks, which do not scroll. */
	readonly headHeight: number;
	height: number;
	scrollTop: number;
}

export interface Position {
	x: number;
	y: number;
}

export function canvasY(scene: Scene, layoutY: number): number {
	return layoutY + scene.headHeight - scene.scrollTop;
}

export function layoutY(scene: Scene, y: number): number {
	return y - canvasY(scene, 0);
}

/** Undefined if there is no such row, or it is folded away or filtered out. */
export function bandMiddle(scene: Scene, row: Row | undefined): number | undefined {
	if (row?.bandTop === undefined) return undefined;
	const y = canvasY(scene, row.bandTop + bandHeightOf(row) / 2);
	// What has scrolled in under the pinned rows is above them, as far as arrows go.
	return scene.layout.isCovered(row) ? y - scene.layout.stuckHeight - bandHeightOf(row) : y;
}

/** Whole pixels, and never far outside the canvas. */
export function edgesOf(view: View, { startNs, endNs }: Stretch): [left: number, right: number] {
	const xOf = (ns: number): number =>
		Math.round(Math.max(-OUTSIDE, Math.min(view.xOf(ns), view.width + OUTSIDE)));
	return [xOf(startNs), xOf(endNs)];
}

/** `text`, shortened to fit, or "" if too little of it would be left. */
export function fitText(context: CanvasRenderingContext2D, text: string, room: number): string {
	const width = context.measureText(text).width;
	if (width <= room) return text;
	const characters = [...text];
	for (let kept = Math.floor((characters.length * room) / width); kept >= 3; kept--) {
		const shorter = `${characters.slice(0, kept).join("")}…`;
		if (context.measureText(shorter).width <= room) return shorter;
	}
	return "";
}
