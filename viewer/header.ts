// SPDX-License-Identifier: BSD-3-Clause
// What stands above the timeline: facts, notes and the legend.
import { byId, type Fact, factElements, make, swatch } from "./dom";
import { count, printable, roughTime } from "./format";
import { deviceModels } from "./gpu-names";
import { type ArrowStyle, css, LAUNCH_ARROW, LOOKS, type Look, WAIT_ARROW } from "./palette";
import type { Manifest } from "./source";
import { showTriggerBanner } from "./trigger";

function facts(manifest: Manifest): Fact[] {
	const { wallMs, cpus, gpu } = manifest;
	const started = wallMs && new Date(wallMs).toISOString().slice(0, 19).replace("T", " ");
	const machine: Fact[] = [
		["Host", printable(manifest.host) || "unknown"],
		["Kernel", printable(manifest.kernel) || "unknown"],
		["Started", started ? `${started} UTC` : "unknown"],
	];
	const gpus: Fact[] = gpu.devices.length ? [["GPUs", deviceModels(gpu.devices)]] : [];
	return [
		// Without the kernel's side, nobody misses them.
		...machine.filter(([, value]) => cpus.length || value !== "unknown"),
		...gpus,
		["Duration", roughTime(manifest.durationNs)],
		["Events", count(manifest.events)],
		["Lost", manifest.lost === null ? "unknown" : count(manifest.lost)],
	];
}

function notes(manifest: Manifest): HTMLElement[] {
	const items = manifest.notes.map((note) => make("li", "", printable(note)));
	const { hiddenSpans } = manifest.gpu;
	if (hiddenSpans) {
		const text = `${count(hiddenSpans)} GPU runs or calls are not drawn: too many others overlap them.`;
		items.push(make("li", "", text));
	}
	if (!manifest.spans && !manifest.cpus.length) {
		items.unshift(make("li", "", "This trace is empty: it has no CPUs, CUDA calls or GPU work."));
	} else if (!manifest.spans) {
		items.unshift(make("li", "", "This trace is empty: it covers no time."));
	} else if (!manifest.events) {
		items.unshift(make("li", "", "This trace is empty: it has no events."));
	}
	return items;
}

function legendItem(look: Look): HTMLElement {
	const item = make("li", "", swatch(look), look.title);
	item.title = look.meaning;
	return item;
}

function arrowItem({ color, dashes }: ArrowStyle, title: string): HTMLElement {
	const arrow = make("span", "arrow", dashes.length ? "⇢" : "→");
	arrow.style.color = css(color);
	return make("li", "", arrow, title);
}

/** Of the categories of the GPU and its driver, only those that the trace has. */
function legend({ categories, labels, cpus }: Manifest): HTMLElement[] {
	const used = new Set(labels.map(({ category }) => categories[category].name));
	// Estimated work has the colour of its kind.
	for (const { gpu, kind } of labels) {
		if (gpu === "run") used.add(kind === "kernel" ? "gpuKernel" : (kind ?? ""));
	}
	const items = (rows: Look["rows"]): HTMLElement[] =>
		categories
			.filter(({ name }) => LOOKS[name].rows === rows && LOOKS[name].title)
			.filter(({ name }) => (rows || name === "ioctl" ? used.has(name) : cpus.length))
			.map(({ name }) => legendItem(LOOKS[name]));
	const calls = items("CUDA calls");
	if (calls.length) {
		calls.push(arrowItem(LAUNCH_ARROW, "launch to run"), arrowItem(WAIT_ARROW, "run to sync"));
	}
	const lines = Object.entries({ GPU: items("GPU"), "CUDA calls": calls, CPU: items(undefined) });
	const shown = lines.filter(([, line]) => line.length);
	return shown.map(([title, line]) =>
		make("ul", "", shown.length > 1 ? make("li", "title", title) : "", ...line),
	);
}

export function showHeader(manifest: Manifest): void {
	document.title = `${printable(manifest.file)} - kutrace`;
	byId("file").append(printable(manifest.file));
	byId("facts").append(...factElements(facts(manifest)));
	byId("facts").title = printable(manifest.cpuModel);
	showTriggerBanner(manifest);
	byId("notes").append(...notes(manifest));
	byId("notes").classList.toggle("damaged", manifest.damaged);
	byId("app").classList.toggle("gpu", manifest.gpu.streams.length > 0);
	byId("legend").append(...legend(manifest));
}
