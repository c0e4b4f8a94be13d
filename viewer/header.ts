// SPDX-License-Identifier: BSD-3-Clause
// What stands above the timeline: facts and notes.
import { byId, type Fact, factElements, make } from "./dom";
import { count, printable, roughTime } from "./format";
import { deviceModels } from "./gpu-names";
import type { Manifest } from "./manifest";
import { showTriggerBanner } from "./trigger";

function facts(manifest: Manifest): Fact[] {
	const { wallMs, cpus, gpu } = manifest;
	const started = wallMs && new Date(wallMs).toISOString().slice(0, 19).replace("T", " ");
	const joined: Fact[] = [["Hosts", printable(manifest.hosts?.join(", ") ?? "")]];
	const alone: Fact[] = [
		["Host", printable(manifest.host) || "unknown"],
		["Kernel", printable(manifest.kernel.split(" ")[0]) || "unknown"],
	];
	const machine: Fact[] = [
		...(manifest.hosts ? joined : alone),
		["Started", started ? `${started} UTC` : "unknown"],
	];
	const gpus: Fact[] = gpu.devices.length ? [["GPUs", deviceModels(gpu.devices)]] : [];
	const source: Fact[] = manifest.fromTracepoints ? [["Source", "tracepoints"]] : [];
	return [
		// Without the kernel's side, nobody misses them.
		...machine.filter(([, value]) => cpus.length || value !== "unknown"),
		...source,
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

export function showHeader(manifest: Manifest): void {
	document.title = `${printable(manifest.file)} - kutrace`;
	byId("file").append(printable(manifest.file));
	byId("facts").append(...factElements(facts(manifest)));
	byId("facts").title = [manifest.kernel, manifest.cpuModel].map(printable).join("\n");
	showTriggerBanner(manifest);
	byId("notes").append(...notes(manifest));
	byId("notes").classList.toggle("damaged", manifest.damaged);
	byId("app").classList.toggle("gpu", manifest.gpu.streams.length > 0);
}
