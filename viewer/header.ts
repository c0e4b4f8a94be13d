// SPDX-License-Identifier: BSD-3-Clause
// What stands above the timeline: facts, notes and the legend.
import { byId, type Fact, factElements, make, swatch } from "./dom";
import { count, printable, roughTime } from "./format";
import { LOOKS } from "./palette";
import type { Manifest } from "./source";

function facts(manifest: Manifest): Fact[] {
	const started = new Date(manifest.wallMs).toISOString().slice(0, 19).replace("T", " ");
	return [
		["Host", printable(manifest.host) || "unknown"],
		["Kernel", printable(manifest.kernel) || "unknown"],
		["Started", `${started} UTC`],
		["Duration", roughTime(manifest.durationNs)],
		["Events", count(manifest.events)],
		["Lost", manifest.lost === null ? "unknown" : count(manifest.lost)],
	];
}

function notes(manifest: Manifest): HTMLElement[] {
	const items = manifest.notes.map((note) => make("li", "", printable(note)));
	if (!manifest.spans) {
		items.unshift(make("li", "", "This trace is empty: it covers no time."));
	} else if (!manifest.events) {
		items.unshift(make("li", "", "This trace is empty: it has no events."));
	}
	return items;
}

function legend(manifest: Manifest): HTMLElement[] {
	return manifest.categories.map(({ name }) => {
		const look = LOOKS[name];
		const item = make("li", "", swatch(look), look.title);
		item.title = look.meaning;
		return item;
	});
}

export function showHeader(manifest: Manifest): void {
	document.title = `${printable(manifest.file)} - kutrace`;
	byId("file").append(printable(manifest.file));
	byId("facts").append(...factElements(facts(manifest)));
	byId("facts").title = printable(manifest.cpuModel);
	byId("notes").append(...notes(manifest));
	byId("notes").classList.toggle("damaged", manifest.damaged);
	byId("legend").append(...legend(manifest));
}
