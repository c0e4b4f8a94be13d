// SPDX-License-Identifier: BSD-3-Clause
// What keys and buttons do. The help lists every command that has a key.

export interface Command {
	/** As in KeyboardEvent.key. A capital is another key only if some command names it. */
	keys: string[];
	title: string;
	/** The id of a button that does the same. */
	button?: string;
	/** `held` is set when the key repeats. */
	run(held: boolean): void;
}

function inDialog({ target }: KeyboardEvent): boolean {
	return target instanceof Element && target.closest("dialog[open]") !== null;
}

/** In the panel, keys such as the arrows scroll the panel. */
function takesKeys(event: KeyboardEvent): boolean {
	const { target, key } = event;
	if (!(target instanceof Element)) return false;
	const scrolls = /^(Arrow(Up|Down)|Page|Home)/.test(key) && target.closest(".tab") !== null;
	return scrolls || inDialog(event) || target.matches("input, select, textarea");
}

export class Commands {
	readonly all: Command[] = [];

	constructor(private readonly afterEach: () => void) {
		window.addEventListener("keydown", (event) => {
			if (event.ctrlKey || event.metaKey || event.altKey) return;
			if (event.defaultPrevented) return;
			if (takesKeys(event)) {
				if (event.key === "Escape" && !inDialog(event)) (event.target as HTMLElement).blur();
				return;
			}
			const command = this.withKey(event.key) ?? this.withKey(event.key.toLowerCase());
			if (!command) return;
			event.preventDefault();
			this.run(command, event.repeat);
		});
	}

	add(command: Command): void {
		this.all.push(command);
		if (!command.button) return;
		document.getElementById(command.button)?.addEventListener("click", () => this.run(command));
	}

	private withKey(key: string): Command | undefined {
		return this.all.find(({ keys }) => keys.includes(key));
	}

	private run(command: Command, held = false): void {
		command.run(held);
		this.afterEach();
	}
}
