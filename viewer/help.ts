// SPDX-License-Identifier: BSD-3-Clause
// The list of keys. What the pointer does is in page.html.
import type { App } from "./app";
import { byId, make } from "./dom";

const KEY_NAMES: Record<string, string> = {
	ArrowLeft: "←",
	ArrowRight: "→",
	ArrowUp: "↑",
	ArrowDown: "↓",
	PageUp: "Page Up",
	PageDown: "Page Down",
	Escape: "Esc",
};

function keyName(key: string): string {
	if (key.length > 1) return KEY_NAMES[key] ?? key;
	return /[A-Z]/.test(key) ? `Shift ${key}` : key.toUpperCase();
}

export function installHelp({ commands }: App): void {
	const dialog = byId<HTMLDialogElement>("help");
	const show = (): void => {
		const lines = commands.all.map(({ keys, title }) =>
			make(
				"div",
				"",
				make("dt", "", ...keys.map((key) => make("kbd", "", keyName(key)))),
				make("dd", "", title),
			),
		);
		byId("keys").replaceChildren(...lines);
		dialog.showModal();
	};
	commands.add({ keys: ["?"], title: "Show this help", button: "show-help", run: show });
	// A click on the backdrop closes a dialog.
	for (const each of document.querySelectorAll("dialog")) {
		each.addEventListener("click", ({ target, clientX, clientY }) => {
			const { left, right, top, bottom } = each.getBoundingClientRect();
			const outside = clientX < left || clientX > right || clientY < top || clientY > bottom;
			if (target === each && outside) each.close();
		});
	}
	dialog.addEventListener("keydown", (event) => {
		if (event.key !== "?") return;
		event.preventDefault();
		dialog.close();
	});
}
