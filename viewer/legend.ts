// SPDX-License-Identifier: BSD-3-Clause
// What each colour means.
import type { App } from "./app";
import { byId, make, swatch } from "./dom";
import { type ArrowStyle, css, LAUNCH_ARROW, LOOKS, type Look, WAIT_ARROW } from "./palette";
import type { Manifest } from "./source";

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

export function installLegend(app: App): void {
	const show = (): void => byId("legend").replaceChildren(...legend(app.scene.manifest));
	show();
	app.on("theme", show);
}
