// SPDX-License-Identifier: BSD-3-Clause
// The names beside the rows. Only those in view are in the document.
import { byId, make, swatch } from "./dom";
import { count, percent, roughTime, threadName, threadTitle } from "./format";
import {
	callerTitle,
	deviceModel,
	deviceTitle,
	processTag,
	processTitle,
	streamTitle,
} from "./gpu-names";
import type { Caller, Stream } from "./gpu-source";
import { type PlacedRow, SECTION_HEIGHT, type Section } from "./layout";
import { THEME } from "./palette";
import { canvasY, type Scene } from "./scene";

function place(scene: Scene, element: HTMLElement, top: number, height: number): HTMLElement {
	element.style.top = `${canvasY(scene, top)}px`;
	element.style.height = `${height}px`;
	return element;
}

function streamLabel({ manifest: { gpu, durationNs } }: Scene, stream: Stream): HTMLElement {
	const { busyNs, measuredNs, unfinished } = stream;
	const [device, process] = [gpu.devices[stream.device], gpu.processes[stream.process]];
	const share = `${unfinished || measuredNs < busyNs ? "~" : ""}${percent(busyNs, durationNs || 1)}`;
	const label = make(
		"div",
		"row",
		make("span", "name whole", streamTitle(gpu, stream)),
		make("span", "aside", `${processTag(process)} · ${deviceModel(device)}`),
		make("span", "busy", unfinished && !busyNs ? "unknown" : share),
	);
	label.title = `Stream ${stream.id} of ${processTitle(process)} on ${deviceTitle(device)}: `;
	label.title += `${roughTime(measuredNs)} of measured work in the whole trace`;
	if (measuredNs < busyNs) label.title += `, and an estimated ${roughTime(busyNs - measuredNs)}`;
	if (unfinished) label.title += ", and work that was not seen to finish";
	return label;
}

function callerLabel({ manifest }: Scene, caller: Caller): HTMLElement {
	const title = callerTitle(manifest, caller);
	const label = make(
		"div",
		"row",
		make("span", "name whole", "CUDA calls"),
		make("span", "aside", title),
		make("span", "busy", percent(caller.busyNs, manifest.durationNs || 1)),
	);
	label.title = `${title}: in CUDA calls for ${roughTime(caller.busyNs)} of the whole trace`;
	return label;
}

function rowLabel(scene: Scene, row: PlacedRow): HTMLElement {
	if (row.custom) {
		const { name, aside = "", figure = "" } = row.custom;
		return make(
			"div",
			"row",
			make("span", "name", name),
			make("span", "aside", aside),
			make("span", "busy", figure),
		);
	}
	if (row.lane)
		return make("div", "row", make("span", "aside lane", row.stream ? "overlapping" : "nested"));
	if (row.stream) return streamLabel(scene, row.stream);
	if (row.caller) return callerLabel(scene, row.caller);

	const { thread, data } = row;
	const label = make("div", row === scene.layout.triggered ? "row triggered" : "row");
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
	return label;
}

export class RowLabels {
	private readonly buttons: HTMLElement[];
	private readonly labels = make("div", "");
	private shown = "";

	constructor(
		private readonly scene: Scene,
		onToggle: (section: Section, all: boolean) => void,
	) {
		this.buttons = scene.layout.sections.map((section) => {
			const button = section.gpu
				? make("button", "section gpu", section.title)
				: make("button", "section", `${section.title} (${count(section.rows.length)})`);
			if (section.rows[0] === scene.layout.triggered) {
				button.textContent = section.title;
				button.classList.add("trigger");
			}
			button.title = "Click to open or close; with Shift, all sections";
			button.addEventListener("click", (event) => onToggle(section, event.shiftKey));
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
		this.labels.replaceChildren(
			...rows.map((row) => place(scene, rowLabel(scene, row), row.bandTop, row.bandHeight)),
		);
	}
}
