// SPDX-License-Identifier: BSD-3-Clause
// Light or dark: the system's choice, until the user makes another.
import type { App } from "./app";
import { css, THEME } from "./palette";

const system = matchMedia("(prefers-color-scheme: dark)");
let chosen: "light" | "dark" | undefined;

export function isDark(): boolean {
	return chosen ? chosen === "dark" : system.matches;
}

export function applyTheme(): void {
	const root = document.documentElement;
	root.dataset.theme = isDark() ? "dark" : "light";
	for (const [name, color] of Object.entries(THEME))
		root.style.setProperty(`--${name}`, css(color));
}

export function installTheme(app: App): void {
	const choose = (name: string | undefined): void => {
		chosen = name === "light" || name === "dark" ? name : undefined;
		applyTheme();
		app.timeline.recolor();
		app.announce("theme");
	};
	system.addEventListener("change", () => choose(chosen));
	app.address.keep("theme", { get: () => chosen, set: choose });
	app.commands.add({
		keys: ["l"],
		title: "Switch between light and dark",
		button: "switch-theme",
		run: () => choose(isDark() ? "light" : "dark"),
	});
}
