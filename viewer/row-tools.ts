// SPDX-License-Identifier: BSD-3-Clause
// The toolbar's controls of the rows, and their fields in the address.
import type { App } from "./app";
import { SIZES, SORTS } from "./arrangement";
import { byId } from "./dom";
import { findRequests, requestIdIn, showRequests } from "./requests";

const GROUPINGS = { process: "By process", none: "Single threads" };
const LONGEST_FILTER = 500;

/** The first choice is the default. */
function addChoice<T extends string>(
	app: App,
	name: string,
	choices: Record<T, string>,
	choose: (choice: T) => void,
): void {
	const select = byId<HTMLSelectElement>(name);
	const keys = Object.keys(choices) as T[];
	const set = (text: string | undefined): void => {
		select.value = keys.find((key) => key === text) ?? keys[0];
		choose(select.value as T);
		app.rearrange();
	};
	select.append(...keys.map((key) => new Option(choices[key], key)));
	select.addEventListener("change", () => set(select.value));
	// After a choice by mouse, W and S should zoom again and not pick another.
	select.addEventListener("change", () => select.matches(":hover") && select.blur());
	app.address.keep(name, { get: () => (select.selectedIndex ? select.value : undefined), set });
}

function addFilter(app: App): void {
	const { layout } = app.scene;
	const { arrangement } = layout;
	const input = byId<HTMLInputElement>("filter");
	const sayIfEmpty = (): void => {
		byId("no-rows").hidden =
			!input.value ||
			layout.sections.some(({ top }) => top !== undefined) ||
			layout.requests.some((row) => arrangement.matches(row));
	};
	const addRequests = async (ids: bigint[]): Promise<void> => {
		const { filter } = arrangement;
		const isCurrent = (): boolean => filter === arrangement.filter;
		const requests = await findRequests(app.scene, ids, isCurrent);
		if (!isCurrent()) return;
		showRequests(app, requests);
		sayIfEmpty();
		// A request is usually far narrower than the view, or outside it.
		if (requests.length === 1 && document.activeElement === input) app.reveal(requests[0]);
	};
	const set = (text = ""): void => {
		const idsIn = (filter: string): bigint[] =>
			filter.split(",").flatMap((term) => requestIdIn(term) ?? []);
		if (idsIn(arrangement.filter).length && document.activeElement === input) showRequests(app, []);
		input.value = arrangement.filter = text.slice(0, LONGEST_FILTER);
		app.rearrange();
		app.timeline.scroller.scrollTop = 0;
		const ids = idsIn(arrangement.filter);
		if (ids.length) addRequests(ids).catch(app.fail);
		else sayIfEmpty();
	};
	input.addEventListener("input", () => {
		// What is found should not stay folded away.
		for (const [key, open] of arrangement.folds) if (!open) arrangement.folds.delete(key);
		set(input.value);
	});
	input.addEventListener("keydown", ({ key }) => key === "Enter" && app.timeline.canvas.focus());
	app.address.keep("filter", { get: () => arrangement.filter, set });
	app.commands.add({ keys: ["r"], title: "Filter the rows", run: () => input.select() });
}

function keepFoldsAndPins(app: App): void {
	const { layout } = app.scene;
	const { arrangement } = layout;
	const known = (text = ""): string[] =>
		text
			.split(",")
			.filter((key) => layout.rowWithKey(key) || layout.sections.some((s) => s.key === key));

	for (const [name, open] of Object.entries({ fold: false, unfold: true })) {
		const keys = (): string[] =>
			[...arrangement.folds].filter(([, state]) => state === open).map(([key]) => key);
		app.address.keep(name, {
			get: () => keys().join(),
			set(text): void {
				for (const key of keys()) arrangement.folds.delete(key);
				for (const key of known(text)) arrangement.folds.set(key, open);
				app.rearrange();
			},
		});
	}
	app.address.keep("pin", {
		get: () => [...arrangement.pins].join(),
		set(text): void {
			const rows = known(text).flatMap((key) => layout.rowWithKey(key) ?? []);
			arrangement.pins = new Set(
				rows.filter((row) => !layout.isFollower(row)).map(({ key }) => key),
			);
			app.rearrange();
		},
	});
}

export function installRowTools(app: App): void {
	const { layout, manifest } = app.scene;
	addChoice(app, "group", GROUPINGS, (grouping) => {
		layout.arrangement.byProcess = grouping === "process";
		layout.regroup();
	});
	addChoice(app, "sort", SORTS, (sort) => {
		layout.arrangement.sort = sort;
	});
	addChoice(app, "size", SIZES, (size) => {
		layout.arrangement.size = size;
	});
	byId("group").hidden = !manifest.threads.length;
	addFilter(app);
	keepFoldsAndPins(app);
}
