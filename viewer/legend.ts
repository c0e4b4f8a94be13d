// SPDX-License-Identifier: BSD-3-Clause
// What each colour and sign means, for those that the trace has.
import type { App } from "./app";
import { byId, make, swatch } from "./dom";
import { callsCuda } from "./gpu-source";
import { LOOK_TABLE } from "./look-table";
import type { Manifest } from "./manifest";
import { css, LAUNCH_ARROW, LOOKS, THEME, WAIT_ARROW, WAKEUP_ARROW } from "./palette";

function item(face: HTMLElement, title: string, meaning: string): HTMLElement {
	return Object.assign(make("li", "", face, title), { title: meaning });
}

function signs({ lists, stalls, gpu }: Manifest): HTMLElement[] {
	const callers = callsCuda(gpu) ? gpu.callers : [];
	const all: [present: unknown[], sign: string, color: number, title: string, meaning: string][] = [
		[lists.wakeups, "→", WAKEUP_ARROW.color, "wakeup", "From a wakeup to the woken thread's start"],
		[callers, "→", LAUNCH_ARROW.color, "launch to run", "From a launch to its first run"],
		[callers, "⇢", WAIT_ARROW.color, "run to sync", "From a run to the call that awaited it"],
		[lists.samples, "▪", THEME.ink, "PC sample", "Where the CPU was at a tick; point at it"],
		[stalls, "▾", THEME.ink, "rare and long", "An unusually long span, widened to stay visible"],
	];
	return all
		.filter(([present]) => present.length)
		.map(([, sign, color, title, meaning]) => {
			const face = make("span", "arrow", sign);
			face.style.color = css(color);
			return item(face, title, meaning);
		});
}

function legend(manifest: Manifest): HTMLElement[] {
	const { categories, labels } = manifest;
	const used = new Set(labels.map(({ category }) => categories[category].name));
	// Estimated work has the colour of its kind.
	for (const { gpu, kind } of labels) {
		if (gpu === "run") used.add(kind === "kernel" ? "gpuKernel" : (kind ?? ""));
	}
	const groups = Object.entries(LOOK_TABLE).flatMap(([group, entries]) => {
		const looks = Object.keys(entries).flatMap((name) => (used.has(name) ? [LOOKS[name]] : []));
		const items = looks.map((look) => item(swatch(look), look.title, look.meaning));
		return group && items.length ? [make("ul", "", make("li", "title", group), ...items)] : [];
	});
	return [...groups, make("ul", "", ...signs(manifest))];
}

export function installLegend(app: App): void {
	const show = (): void => byId("legend").replaceChildren(...legend(app.scene.manifest));
	show();
	app.on("theme", show);
}
