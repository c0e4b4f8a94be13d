// SPDX-License-Identifier: BSD-3-Clause
// Where the page opens: on its trigger, else on a notable interval, else on its busy part.
import type { App } from "./app";
import { byId } from "./dom";
import type { Manifest } from "./manifest";
import { notableInterval, whyNotable } from "./notable";
import type { Overview } from "./overview";
import type { Focus } from "./row-set";
import { showBanner, zoomToTrigger } from "./trigger";
import type { Stretch } from "./view";

/** With fewer spans than this, the whole trace can be read as it is. */
const FEW_SPANS = 2000;
/** The busy part leaves out this much of the work at each end. */
const STRAY_SHARE = 0.02;
/** A longer busy part shows well enough in the whole trace. */
const LONGEST_BUSY_SHARE = 0.5;
const MARGIN = { place: 0.25, busyPart: 0.05 };

export function focusOf(manifest: Manifest): Focus | undefined {
	if (manifest.trigger)
		return { ...manifest.trigger, whose: manifest.trigger.step?.whose ?? "Trigger's" };
	const place = notableInterval(manifest);
	return (
		place && {
			thread: place.thread,
			whose: manifest.findings.length > 1 ? "Slow interval's" : "Interval's",
		}
	);
}

/** `work` is by equal steps of time. */
function busyPart({ durationNs, spans }: Manifest, work: Float64Array): Stretch | undefined {
	const strayWork = STRAY_SHARE * work.reduce((sum, each) => sum + each, 0);
	let [first, last] = [0, work.length - 1];
	if (spans < FEW_SPANS || !strayWork) return undefined;
	for (let sum = work[first]; sum < strayWork; sum += work[first]) first++;
	for (let sum = work[last]; sum < strayWork; sum += work[last]) last--;
	if (last + 1 - first > LONGEST_BUSY_SHARE * work.length) return undefined;
	const stepNs = durationNs / work.length;
	return { startNs: first * stepNs, endNs: (last + 1) * stepNs };
}

export function chooseOpening(app: App, { cpus, streams }: Overview): void {
	const { manifest } = app.scene;
	const work = cpus.map((value, step) => value + streams[step]);
	if (manifest.trigger) return;
	const place = notableInterval(manifest);
	const busy = place ? undefined : busyPart(manifest, work);
	if (place) {
		app.opening = { ...place, margin: MARGIN.place };
		byId("see-why").hidden = false;
		showBanner("Worth a look", whyNotable(place), " ", byId("see-why"));
	} else if (busy) {
		app.opening = { ...busy, margin: MARGIN.busyPart };
		showBanner("The busy part", "Nearly all the work is here. The overview shows the rest.");
	}
	byId("zoom-trigger").textContent = "Go back there";
}

export function showOpening(app: App): void {
	const { scene, timeline, opening } = app;
	if (scene.manifest.trigger) zoomToTrigger(scene, scene.manifest.trigger);
	else if (opening) scene.view.frame(opening, opening.margin);
	else scene.view.showAll();
	if (!scene.layout.focused) return;
	scene.layout.reveal(scene.layout.focused);
	timeline.scrollTo(0);
}
