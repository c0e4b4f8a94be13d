// SPDX-License-Identifier: BSD-3-Clause
// What keys and buttons do. The help lists every command that has a key.

export interface Command {
	/** As in KeyboardEvent.key. A capital is another key only if some command names it. */
	keys: string[];
	title: string;
	/** The id of a button that does the same. */
	button?: string;
	run(): void;
}

function takesKeys(target: EventTarget | null): boolean {
	return target instanceof Element && target.closest("input, select, textarea, dialog") !== null;
}

export class Commands {
	readonly all: Command[] = [];

	constructor(private readonly afterEach: () => void) {
		window.addEventListener("keydown", (event) => {
			if (event.ctrlKey || event.metaKey || event.altKey) return;
			if (event.defaultPrevented || takesKeys(event.target)) return;
			const command = this.withKey(event.key) ?? this.withKey(event.key.toLowerCase());
			if (!command) return;
			event.preventDefault();
			this.run(command);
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

	private run(command: Command): void {
		command.run();
		this.afterEach();
	}
}
