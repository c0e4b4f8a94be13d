// SPDX-License-Identifier: BSD-3-Clause
// Why a snapshot was taken: its banner, its shade on the timeline, and the view of it.
import { byId, make } from "./dom";
import { AXIS_HEIGHT } from "./draw-axis";
import { printable, roughTime, threadTitle } from "./format";
import type { Manifest, Trigger } from "./manifest";
import { css, TRIGGER_COLOR } from "./palette";
import { edgesOf, type Scene } from "./scene";

/** On each side, as a share of the interval. */
const MARGIN = 0.25;
const STEP_MARGIN = 0.1;
/** An instant is shown with this share of the trace around it. */
const INSTANT_SHARE = 0.1;
const EDGE_PIXELS = 2;
/** Faint over the rows, whose colours must still be told apart. */
const ROWS_OPACITY = 0.09;
const AXIS_OPACITY = 0.3;

function whereabouts({ durationNs, threads }: Manifest, trigger: Trigger): string {
	const { startNs, endNs, thread } = trigger;
	const parts = [startNs < endNs ? `The shaded ${roughTime(endNs - startNs)}` : "The orange line"];
	if (thread !== undefined) parts.push(`thread ${threadTitle(threads[thread])}`);
	if (endNs < 0 || startNs > durationNs) parts[0] = "It lies outside this page";
	else if (startNs < 0) parts.push(`its first ${roughTime(-startNs)} came before this page`);
	else if (endNs > durationNs)
		parts.push(`its last ${roughTime(endNs - durationNs)} came after this page`);
	return parts.join(" · ");
}

export function showBanner(title: string, ...text: (Node | string)[]): void {
	byId("trigger").hidden = false;
	byId("trigger").style.setProperty("--trigger", css(TRIGGER_COLOR));
	byId("trigger-title").textContent = title;
	byId("trigger-text").append(...text);
}

export function showTriggerBanner(manifest: Manifest): void {
	const { trigger } = manifest;
	if (!trigger) return;
	const where = make("small", "", trigger.step?.remark ?? whereabouts(manifest, trigger));
	showBanner(trigger.step?.title ?? "Why this was saved", printable(trigger.text), where);
}

export function zoomToTrigger({ view }: Scene, trigger: Trigger): void {
	const inWindow = (ns: number): number => Math.max(0, Math.min(ns, view.durationNs));
	const startNs = inWindow(trigger.startNs);
	const lengthNs = inWindow(trigger.endNs) - startNs;
	const margin = trigger.step ? STEP_MARGIN : MARGIN;
	const marginNs = lengthNs ? lengthNs * margin : (view.durationNs * INSTANT_SHARE) / 2;
	view.show(startNs - marginNs, lengthNs + 2 * marginNs);
}

export function drawTrigger({ context, manifest: { trigger }, view, height }: Scene): void {
	if (!trigger || !view.overlaps(trigger)) return;
	const [left, right] = edgesOf(view, trigger);
	context.save();
	context.fillStyle = css(TRIGGER_COLOR);
	for (const x of [left, right]) context.fillRect(x - EDGE_PIXELS / 2, 0, EDGE_PIXELS, height);
	context.globalAlpha = AXIS_OPACITY;
	context.fillRect(left, 0, right - left, AXIS_HEIGHT);
	context.globalAlpha = ROWS_OPACITY;
	context.fillRect(left, AXIS_HEIGHT, right - left, height);
	context.restore();
}
