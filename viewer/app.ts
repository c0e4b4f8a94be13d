// SPDX-License-Identifier: BSD-3-Clause
// What the parts of the viewer share: the timeline, the panel, and what the user has picked.
import { Address } from "./address";
import { Commands } from "./commands";
import { byId, make } from "./dom";
import type { Hover } from "./hover";
import type { Row } from "./layout";
import { Panel } from "./panel";
import { settled } from "./query";
import type { Scene } from "./scene";
import type { TileSource } from "./source";
import { Timeline } from "./timeline";
import type { Stretch } from "./view";

/** A stretch of time, on one row or on none. */
export interface Place extends Stretch {
	row?: Row;
}

/** A span, mark or the like. One that was clicked also has what its tooltip said. */
export interface Selected extends Place {
	hover?: Hover;
}

/** A stretch that was dragged over, with the rows that it covers. */
export interface Measured extends Stretch {
	rows: Row[];
	/** As they were dragged over, with groups whole. Undefined for all CPUs and streams. */
	picked?: Row[];
}

/** "view" follows each frame that shows another stretch of time. */
export type Change = "select" | "measure" | "view" | "theme";

export class App {
	readonly timeline: Timeline;
	readonly scene: Scene;
	readonly address = new Address();
	readonly commands = new Commands(() => this.redraw());
	readonly panel: Panel;
	selected?: Selected;
	measured?: Measured;
	/** Where the page opens, unless it has a trigger or its address says otherwise. */
	opening?: Stretch & { margin: number };
	private readonly changes = new EventTarget();

	constructor(
		source: TileSource,
		readonly fail: (error: Error) => void,
	) {
		this.timeline = new Timeline(source, fail);
		this.scene = this.timeline.scene;
		this.panel = new Panel(this.address);

		let shown = "";
		this.timeline.onFrame(() => {
			const before = shown;
			shown = `${this.scene.view.startNs} ${this.scene.view.endNs}`;
			if (shown !== before) this.announce("view");
		});
	}

	on(change: Change, listener: () => void): void {
		this.changes.addEventListener(change, listener);
	}

	announce(change: Change): void {
		this.changes.dispatchEvent(new Event(change));
		this.address.changed();
	}

	redraw(): void {
		this.timeline.redraw();
	}

	/** After a change to the layout's arrangement. */
	rearrange(): void {
		this.scene.layout.place();
		this.address.changed();
		this.redraw();
	}

	/** Outlines it. The view and the panel stay as they are. */
	select(selected: Selected | undefined): void {
		this.selected = selected;
		this.announce("select");
		this.redraw();
	}

	measure(measured: Measured | undefined): void {
		this.measured = measured;
		this.announce("measure");
		this.redraw();
	}

	/** Unfolds the row and scrolls to it. Without `zoom`, pans only, and only if need be. */
	reveal(place: Place, zoom = true): void {
		if (zoom) this.scene.view.frame(place);
		else this.scene.view.bringIn(place);
		if (place.row) this.timeline.scrollToRow(place.row);
		this.redraw();
	}

	/** Moves those rows of `layout.threads` to a section at the top, until it is called with none. */
	feature(title: string, rows: Row[]): void {
		const { layout } = this.scene;
		layout.featured = { title, rows: [...new Set(rows)] };
		layout.regroup();
		for (const row of rows) layout.reveal(row);
		if (rows.length) this.timeline.scrollTo(0);
		this.redraw();
	}

	/** `draw` runs in each frame, over the rows and clipped to them. It may ask the store for tiles. */
	addOverlay(draw: (scene: Scene) => void): void {
		this.timeline.overlays.push(draw);
	}

	addTool(element: HTMLElement): void {
		byId("tools").append(element);
	}

	/** A line in the footer, whose text is the caller's to set. */
	addStatus(): HTMLElement {
		return byId("status").appendChild(make("span", ""));
	}

	/** Asks again until the store has every tile that the answer needs. */
	exactly<T>(ask: () => T): Promise<T> {
		return settled(this.scene.store, ask);
	}
}
