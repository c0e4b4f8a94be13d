// SPDX-License-Identifier: BSD-3-Clause
// The names beside the rows. Only those in view are in the document.
import { byId, make, swatch } from "./dom";
import { count, percent, roughTime, threadName, threadTitle } from "./format";
import { BAND_HEIGHT, type PlacedRow, SECTION_HEIGHT, type Section } from "./layout";
import { THEME } from "./palette";
import { canvasY, type Scene } from "./scene";

function place(scene: Scene, element: HTMLElement, top: number, height: number): HTMLElement {
	element.style.top = `${canvasY(scene, top)}px`;
	element.style.height = `${height}px`;
	return element;
}

function rowLabel(scene: Scene, row: PlacedRow): HTMLElement {
	const { thread, data } = row;
	const label = make("div", "row");
	if (thread) {
		label.append(
			swatch({ color: scene.layout.threadColors.get(thread) ?? THEME.rule }),
			make("span", "name", threadName(thread)),
			make("span", "tid", String(thread.tid)),
		);
		label.title = `${threadTitle(thread)}, process ${thread.pid ?? "unknown"}: ran`;
	} else {
		label.append(make("span", "name", `CPU ${row.cpu}`));
		label.title = `CPU ${row.cpu}: busy`;
	}
	label.title += ` for ${roughTime(data.busyNs)} of the whole trace`;
	if (data.busyNs) {
		label.append(make("span", "busy", percent(data.busyNs, scene.manifest.durationNs)));
	}
	return place(scene, label, row.bandTop, BAND_HEIGHT);
}

export class RowLabels {
	private readonly buttons: HTMLElement[];
	private readonly labels = make("div", "");
	private shown = "";

	constructor(
		private readonly scene: Scene,
		onToggle: (section: Section) => void,
	) {
		this.buttons = scene.layout.sections.map((section) => {
			const button = make("button", "section", `${section.title} (${count(section.rows.length)})`);
			button.addEventListener("click", () => onToggle(section));
			return button;
		});
		byId("rows").append(...this.buttons, this.labels);
	}

	show(rows: PlacedRow[]): void {
		const scene = this.scene;
		const { sections } = scene.layout;
		const state = [scene.scrollTop, scene.height, ...sections.map(({ open }) => open)].join();
		if (state === this.shown) return;
		this.shown = state;
		for (const [i, section] of sections.entries()) {
			place(scene, this.buttons[i], section.top, SECTION_HEIGHT);
			this.buttons[i].setAttribute("aria-expanded", String(section.open));
		}
		this.labels.replaceChildren(...rows.map((row) => rowLabel(scene, row)));
	}
}
