// SPDX-License-Identifier: BSD-3-Clause
// The names beside the rows, with their buttons. Only those in view are in the document.
import type { App } from "./app";
import { button, byId, make, swatch } from "./dom";
import { type PlacedRow, type Row, SECTION_HEIGHT, type Section } from "./layout";
import { measureRows } from "./measure";
import { THEME } from "./palette";
import { rowName, rowTitle, sectionTitle } from "./row-titles";
import { canvasY } from "./scene";
import "./row-labels.css";

/** Rows that are lower than this share a name: that of the first. */
export const LABEL_HEIGHT = 13;

/** Those whose name has room. */
export function namedRows(rows: PlacedRow[]): PlacedRow[] {
	let freeFrom = -Infinity;
	return rows.filter((row, i) => {
		const heading =
			row.bandHeight < LABEL_HEIGHT && rows.slice(i + 1, i + 5).find((next) => next.group);
		if (row.bandTop < freeFrom || (heading && heading.top < row.bandTop + LABEL_HEIGHT))
			return false;
		freeFrom = row.bandTop + LABEL_HEIGHT;
		return true;
	});
}

/** Like replaceChildren, but leaves alone those that stay, which spares the browser their layout. */
function keepOnly(parent: HTMLElement, wanted: HTMLElement[]): void {
	const staying = new Set<Element>(wanted);
	for (const child of [...parent.children]) if (!staying.has(child)) child.remove();
	for (const [i, child] of wanted.entries()) {
		if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
	}
}

class RowLabels {
	private labels = new Map<Row, HTMLElement>();
	private titles = new Map<Section, HTMLElement>();
	private version = -1;
	private shown = "";

	constructor(private readonly app: App) {
		app.on("theme", () => {
			this.version = -1;
		});
	}

	show(rows: PlacedRow[]): void {
		const { layout, scrollTop, height, headHeight } = this.app.scene;
		const state = `${scrollTop} ${height}`;
		if (layout.version === this.version && state === this.shown) return;
		const focused = document.activeElement?.closest("#rows [id]")?.id;
		if (layout.version !== this.version) this.startAnew();
		this.shown = state;

		for (const [{ top = 0 }, title] of this.titles) this.place(title, top, SECTION_HEIGHT);
		byId("section-titles").style.clipPath = `inset(${headHeight + layout.stuckHeight}px 0 0)`;
		const kept = this.labels;
		this.labels = new Map(namedRows(rows).map((row) => [row, kept.get(row) ?? this.label(row)]));
		for (const [row, label] of this.labels) {
			const { bandTop, bandHeight } = row as PlacedRow;
			this.place(label, bandTop, Math.max(bandHeight, LABEL_HEIGHT));
		}
		keepOnly(byId("row-names"), [...this.labels.values()]);
		byId("pin-edge").hidden = !layout.stuckHeight;
		this.place(byId("pin-edge"), scrollTop + layout.stuckHeight - 3, 0);
		if (focused) byId(focused)?.focus({ preventScroll: true });
	}

	private startAnew(): void {
		const { sections, version } = this.app.scene.layout;
		const shown = sections.filter(({ top }) => top !== undefined);
		this.version = version;
		this.labels.clear();
		this.titles = new Map(shown.map((section) => [section, this.title(section)]));
		byId("section-titles").replaceChildren(...this.titles.values());
	}

	private place(element: HTMLElement, top: number, height: number): void {
		element.style.top = `${canvasY(this.app.scene, top)}px`;
		element.style.height = `${height}px`;
	}

	/** With Shift, `peers` follow it. */
	private makeFold(
		element: HTMLElement,
		node: Row | Section,
		peers: () => (Row | Section)[],
	): void {
		const { arrangement } = this.app.scene.layout;
		const open = arrangement.isOpen(node);
		element.setAttribute("aria-expanded", String(open));
		element.addEventListener("click", ({ shiftKey }) => {
			for (const each of shiftKey ? peers() : [node]) arrangement.setOpen(each, !open);
			this.app.rearrange();
		});
	}

	private title(section: Section): HTMLElement {
		const title = make("button", section.wide ? "section wide" : "section", sectionTitle(section));
		title.id = `fold-${section.key}`;
		title.title = "Fold or unfold; with Shift, all sections";
		this.makeFold(title, section, () => this.app.scene.layout.sections);
		title.addEventListener("keyup", ({ key }) => {
			if (key === "Tab") this.app.timeline.scrollToShow(section.top ?? 0, SECTION_HEIGHT);
		});
		return title;
	}

	private foldButton(row: Row, name: string): HTMLElement {
		const fold = button("", () => {}, `Fold or unfold ${name}`);
		fold.className = "fold";
		fold.id = `fold-${row.key}`;
		this.makeFold(fold, row, () => this.app.scene.layout.peersOf(row));
		return fold;
	}

	private pinButton(row: Row, name: string): HTMLElement {
		const { pins } = this.app.scene.layout.arrangement;
		const toggle = (): void => {
			if (!pins.delete(row.key)) pins.add(row.key);
			this.app.rearrange();
		};
		const pin = button("", toggle, `Pin ${name} to the top`);
		pin.className = "pin";
		pin.id = `pin-${row.key}`;
		pin.setAttribute("aria-pressed", String(pins.has(row.key)));
		return pin;
	}

	private label(row: PlacedRow): HTMLElement {
		const { layout, manifest, view } = this.app.scene;
		const { name, id, aside, figure, tip } = rowTitle(manifest, row, layout.hasBand(row));
		const fullName = rowName(manifest, row);
		const color = row.thread && (layout.threadColors.get(row.thread) ?? THEME.rule);
		const fold = row.children && this.foldButton(row, fullName);
		const face = button("", ({ shiftKey }) => {
			if (row.group) fold?.dispatchEvent(new MouseEvent("click", { shiftKey }));
			else measureRows(this.app, view, [row]);
		});
		face.className = "face";
		face.id = `row-${row.key}`;
		face.title = tip ?? fullName;
		face.replaceChildren(
			color === undefined ? "" : swatch({ color }),
			name && make("span", row.stream || row.caller ? "name whole" : "name", name),
			id === undefined ? "" : make("span", row.group ? "pid" : "tid", String(id)),
			aside ? make("span", "aside", aside) : "",
			figure ? make("span", "busy", figure) : "",
		);

		const pin = layout.isFollower(row) ? "" : this.pinButton(row, fullName);
		const label = make("div", "row", fold ?? "", face, pin);
		label.classList.toggle("triggered", row === layout.focused);
		label.classList.toggle("group", !!row.group);
		label.style.setProperty("--depth", String(row.depth));
		return label;
	}
}

export function installRowLabels(app: App): void {
	const labels = new RowLabels(app);
	app.timeline.onFrame((rows) => labels.show(rows));
}
