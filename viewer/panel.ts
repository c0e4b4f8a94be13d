// SPDX-License-Identifier: BSD-3-Clause
// The tabs below the timeline. Only their titles show until one is opened.
import type { Address } from "./address";
import { button, byId, make } from "./dom";
import "./panel.css";

const TITLES = {
	details: "Details",
	selection: "Selection",
	search: "Search",
	findings: "Findings",
	flame: "Flame graph",
	notes: "Notes",
};
const HEIGHT = { least: 80, usualShare: 0.28, step: 30 };
const LEAST_TIMELINE_HEIGHT = 220;

export type TabName = keyof typeof TITLES;

interface Tab {
	handle: HTMLElement;
	body: HTMLElement;
	onShow?: () => void;
}

export class Panel {
	/** Undefined while the panel is closed. */
	shown?: TabName;
	private readonly tabs = new Map<TabName, Tab>();
	private height = HEIGHT.usualShare * window.innerHeight;

	constructor(private readonly address: Address) {
		address.keep("tab", {
			get: () => this.shown,
			set: (name) => this.show(this.names().find((known) => known === name)),
		});
		byId("close-panel").addEventListener("click", () => this.show(undefined));
		byId("tabs").addEventListener("keydown", (event) => this.moveFocus(event));
		this.listenToGrip(byId("grip"));
		this.resize(this.height);
	}

	/** Returns the tab's body, `#tab-NAME`, to fill. Put off costly work until `onShow`. */
	add(name: TabName, onShow?: () => void): HTMLElement {
		const handle = button(TITLES[name], () => this.show(this.shown === name ? undefined : name));
		const body = make("section", "tab");
		handle.id = `show-${name}`;
		handle.setAttribute("role", "tab");
		handle.setAttribute("aria-controls", `tab-${name}`);
		handle.setAttribute("aria-selected", "false");
		body.id = `tab-${name}`;
		body.hidden = true;
		body.setAttribute("role", "tabpanel");
		body.setAttribute("aria-labelledby", handle.id);
		this.tabs.set(name, { handle, body, onShow });
		byId("tabs").replaceChildren(...this.names().map((each) => this.tab(each).handle));
		return byId("tab-bodies").appendChild(body);
	}

	show(name: TabName | undefined): void {
		if (name === this.shown || (name && !this.tabs.has(name))) return;
		this.shown = name;
		for (const [each, { handle, body }] of this.tabs) {
			handle.setAttribute("aria-selected", String(each === name));
			body.hidden = each !== name;
		}
		for (const id of ["tab-bodies", "grip", "close-panel"]) byId(id).hidden = !name;
		if (name) this.tab(name).onShow?.();
		this.address.changed();
	}

	/** A count beside the tab's title. */
	setBadge(name: TabName, text: string): void {
		this.tab(name).handle.replaceChildren(TITLES[name], text && make("span", "badge", text));
	}

	private tab(name: TabName): Tab {
		return this.tabs.get(name) as Tab;
	}

	private names(): TabName[] {
		return (Object.keys(TITLES) as TabName[]).filter((name) => this.tabs.has(name));
	}

	private moveFocus(event: KeyboardEvent): void {
		const handle = event.target as HTMLElement;
		if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
		const next = event.key === "ArrowLeft" ? handle.previousSibling : handle.nextSibling;
		(next as HTMLElement | null)?.focus();
		event.preventDefault();
	}

	private resize(height: number): void {
		const most = window.innerHeight - LEAST_TIMELINE_HEIGHT;
		this.height = Math.round(Math.max(HEIGHT.least, Math.min(height, most)));
		byId("tab-bodies").style.height = `${this.height}px`;
		byId("grip").setAttribute("aria-valuenow", String(this.height));
	}

	private listenToGrip(grip: HTMLElement): void {
		grip.addEventListener("pointerdown", (event) => grip.setPointerCapture(event.pointerId));
		grip.addEventListener("pointermove", (event) => {
			if (!grip.hasPointerCapture(event.pointerId)) return;
			const { top, height } = grip.getBoundingClientRect();
			this.resize(this.height + top + height / 2 - event.clientY);
		});
		grip.addEventListener("keydown", (event) => {
			if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
			this.resize(this.height + (event.key === "ArrowUp" ? HEIGHT.step : -HEIGHT.step));
			event.preventDefault();
		});
	}
}
