// SPDX-License-Identifier: BSD-3-Clause
// Light or dark: the system's choice, until the user makes another.
import type { App } from "./app";
import { byId } from "./dom";
import { css, setTheme, THEME } from "./palette";

const system = matchMedia("(prefers-color-scheme: dark)");
let chosen: "light" | "dark" | undefined;

function isDark(): boolean {
	return chosen ? chosen === "dark" : system.matches;
}

/** The colour of what the user has picked. */
export function accent(): string {
	return isDark() ? "#6cb0ff" : "#1a5fb8";
}

export function applyTheme(): void {
	const root = document.documentElement;
	root.style.setProperty("--accent", accent());
	const theme = isDark() ? "dark" : "light";
	setTheme(theme);
	root.dataset.theme = theme;
	for (const [name, color] of Object.entries(THEME))
		root.style.setProperty(`--${name}`, css(color));
}

export function installTheme(app: App): void {
	const nameSwitch = (): void => {
		byId("switch-theme").textContent = isDark() ? "Light" : "Dark";
	};
	const choose = (name: string | undefined): void => {
		chosen = name === "light" || name === "dark" ? name : undefined;
		applyTheme();
		nameSwitch();
		app.timeline.recolor();
		app.announce("theme");
	};
	nameSwitch();
	system.addEventListener("change", () => choose(chosen));
	app.address.keep("theme", { get: () => chosen, set: choose });
	app.commands.add({
		keys: ["l"],
		title: "Switch between light and dark",
		button: "switch-theme",
		run: () => choose(isDark() ? "light" : "dark"),
	});
}
