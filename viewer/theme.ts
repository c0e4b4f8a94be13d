// SPDX-License-Identifier: BSD-3-Clause
// Light or dark: the system's choice, until the user makes another.
import type { Address } from "./address";
import type { App } from "./app";
import type { Commands } from "./commands";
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

export function installThemeSwitch(
	button: string,
	address: Address,
	commands: Commands,
	recolor: () => void,
): void {
	const nameSwitch = (): void => {
		byId(button).textContent = isDark() ? "Light" : "Dark";
	};
	const choose = (name: string | undefined): void => {
		chosen = name === "light" || name === "dark" ? name : undefined;
		applyTheme();
		nameSwitch();
		recolor();
	};
	nameSwitch();
	system.addEventListener("change", () => choose(chosen));
	address.keep("theme", { get: () => chosen, set: choose });
	commands.add({
		keys: ["l"],
		title: "Switch between light and dark",
		button,
		run: () => choose(isDark() ? "light" : "dark"),
	});
}

export function installTheme(app: App): void {
	installThemeSwitch("switch-theme", app.address, app.commands, () => {
		app.timeline.recolor();
		app.announce("theme");
	});
}
