// SPDX-License-Identifier: BSD-3-Clause
// The Notes tab: what the user wrote on places, and the views that they saved. The address has both.
import type { App, Place } from "./app";
import { button, byId, make } from "./dom";
import { exactTime, printable, roughTime } from "./format";
import { bandHeightOf } from "./layout";
import { placeIn, placeText } from "./place-text";
import { rowName } from "./row-titles";
import { bandMiddle, edgesOf, fitText, type Scene } from "./scene";
import "./notes.css";

/** These keep an address well within what browsers take. */
const MOST_ENTRIES = 200;
const LONGEST_TEXT = 500;
const TAG = {
	height: 15,
	padding: 4,
	widest: 260,
	paper: "#ffe58a",
	ink: "#3d2f00",
	edge: "#b58900",
};

/** `where` is a place for a note, and an address for a view. */
type Entry = [where: string, text: string];

/** Whatever else the text holds is left out. */
function entriesIn(text = "[]"): Entry[] {
	const isEntry = (item: unknown): item is Entry =>
		Array.isArray(item) && typeof item[0] === "string" && typeof item[1] === "string";
	try {
		const items: unknown[] = [...JSON.parse(text)];
		return items.filter(isEntry).map(([where, words]) => [where, words.slice(0, LONGEST_TEXT)]);
	} catch {
		return [];
	}
}

interface Sort {
	/** Of its field in the address, and of its elements in page.html. */
	name: "notes" | "views";
	/** Where a new entry is. */
	here(): string;
	/** Undefined if that is nowhere in this trace. */
	describe(where: string): string | undefined;
	goTo(where: string): void;
}

class Entries {
	all: Entry[] = [];
	readonly input: HTMLInputElement;

	constructor(
		app: App,
		private readonly sort: Sort,
		private readonly onChange: () => void,
	) {
		this.input = byId<HTMLInputElement>(`new-${sort.name}`);
		this.input.maxLength = LONGEST_TEXT;
		this.input.addEventListener("input", () => this.input.setCustomValidity(""));
		this.input.form?.addEventListener("submit", (event) => {
			event.preventDefault();
			this.submit();
		});
		// An address only ever adds, so that following one loses none of the user's own.
		app.address.keep(sort.name, {
			get: () => (this.all.length ? JSON.stringify(this.all) : undefined),
			set: (text) =>
				this.add(entriesIn(text).filter(([where]) => sort.describe(where) !== undefined)),
		});
	}

	private submit(): void {
		const text = this.input.value.trim();
		if (this.all.length >= MOST_ENTRIES) {
			this.input.setCustomValidity(
				`A page holds ${MOST_ENTRIES} ${this.sort.name}. Delete one first.`,
			);
			this.input.reportValidity();
		} else if (text) {
			this.add([[this.sort.here(), text]]);
			this.input.value = "";
		}
	}

	private add(entries: Entry[]): void {
		const unique = new Map(
			[...this.all, ...entries].map((entry) => [JSON.stringify(entry), entry]),
		);
		this.set([...unique.values()].slice(0, MOST_ENTRIES));
	}

	private set(entries: Entry[]): void {
		this.all = entries;
		byId(`list-${this.sort.name}`).replaceChildren(...entries.map((entry) => this.line(entry)));
		this.onChange();
	}

	private line(entry: Entry): HTMLElement {
		const [where, text] = entry;
		const go = button(printable(text), () => this.sort.goTo(where));
		const remove = (): void => {
			this.set(this.all.filter((each) => each !== entry));
			this.input.focus();
		};
		const cross = button("×", remove, `Delete "${printable(text)}"`);
		go.className = "link name";
		cross.className = "plain";
		return make("li", "", go, make("span", "hint", this.sort.describe(where) ?? ""), cross);
	}
}

/** Above its row, or under the axis if that is out of sight. */
function drawNote(scene: Scene, place: Place, text: string, free: Map<number, number>): void {
	const { context, view, headHeight } = scene;
	const [left, right] = edgesOf(view, place);
	const rowTop = place.row && (bandMiddle(scene, place.row) ?? -1) - bandHeightOf(place.row) / 2;
	const onRow = rowTop !== undefined && rowTop >= headHeight + TAG.height && rowTop < scene.height;
	const bottom = onRow ? Math.round(rowTop) : headHeight + TAG.height + 2;
	const shown = fitText(context, printable(text), TAG.widest);
	const width = Math.ceil(context.measureText(shown).width) + 2 * TAG.padding;
	const x = Math.max(free.get(bottom) ?? 0, Math.min(left, view.width - width));

	free.set(bottom, x + width + 2);
	context.fillStyle = TAG.edge;
	context.fillRect(left, bottom - 2, Math.max(2, right - left), 2);
	context.fillRect(x - 1, bottom - TAG.height - 1, width + 2, TAG.height);
	context.fillStyle = TAG.paper;
	context.fillRect(x, bottom - TAG.height, width, TAG.height - 2);
	context.fillStyle = TAG.ink;
	context.fillText(shown, x + TAG.padding, bottom - TAG.height / 2);
}

function notesOf(app: App): Sort {
	const { scene } = app;
	return {
		name: "notes",
		here: () => placeText(app.selected ?? app.measured ?? scene.view),
		describe(where): string | undefined {
			const place = placeIn(scene, where);
			const row = place?.row ? `${rowName(scene.manifest, place.row)}, ` : "";
			return (
				place && `${row}${roughTime(place.endNs - place.startNs)} at ${exactTime(place.startNs)}`
			);
		},
		goTo(where): void {
			const place = placeIn(scene, where);
			if (place) app.reveal(place);
		},
	};
}

function viewsOf({ address, scene }: App): Sort {
	return {
		name: "views",
		here: () => address.text(["notes", "views", "tab", "theme"]),
		describe(where): string | undefined {
			const state = new URLSearchParams(where);
			const place = placeIn(scene, `${state.get("from")},${state.get("to")}`);
			return place && `${roughTime(place.endNs - place.startNs)} at ${exactTime(place.startNs)}`;
		},
		goTo(where): void {
			const state = new URLSearchParams(where);
			const now = new URLSearchParams(address.text());
			for (const name of ["tab", "theme"]) state.set(name, now.get(name) ?? "");
			address.restore(state);
		},
	};
}

export function installNotes(app: App): void {
	const { panel, scene } = app;
	let placed: { place: Place; text: string }[] = [];
	const onChange = (): void => {
		placed = notes.all
			.flatMap(([where, text]) =>
				[placeIn(scene, where) ?? []].flat().map((place) => ({ place, text })),
			)
			.sort((a, b) => a.place.startNs - b.place.startNs);
		panel.setBadge("notes", String(notes.all.length + views.all.length || ""));
		app.address.changed();
		app.redraw();
	};
	const sayWhere = (): void => {
		const what = app.selected
			? "the selected span"
			: app.measured
				? "the measured stretch"
				: "the time on show";
		notes.input.placeholder = `A note on ${what}`;
	};

	panel.add("notes").append(byId<HTMLTemplateElement>("notes-form").content);
	const notes = new Entries(app, notesOf(app), onChange);
	const views = new Entries(app, viewsOf(app), onChange);
	sayWhere();
	app.on("select", sayWhere);
	app.on("measure", sayWhere);
	app.addOverlay(() => {
		const free = new Map<number, number>();
		for (const { place, text } of placed)
			if (scene.view.overlaps(place)) drawNote(scene, place, text, free);
	});
	for (const [key, title, { input }] of [
		["e", "Write a note", notes],
		["v", "Save this view", views],
	] as const) {
		const run = (): void => {
			panel.show("notes");
			input.focus();
		};
		app.commands.add({ keys: [key], title, run });
	}
}
