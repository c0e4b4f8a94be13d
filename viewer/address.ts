// SPDX-License-Identifier: BSD-3-Clause
// Keeps the view in the address, after the "#". Each part has fields of its own there.

/** Browsers refuse a page that rewrites its address too often. */
const WRITE_DELAY_MS = 300;

export interface Field {
	/** Undefined or empty for the default, which is left out. */
	get(): string | undefined;
	/** Gets any text at all, or undefined for the default. */
	set(text: string | undefined): void;
}

export class Address {
	private readonly fields = new Map<string, Field>();
	private timer?: number;
	private following = false;

	/** Fields are set in the order in which they were added. */
	keep(name: string, field: Field): void {
		this.fields.set(name, field);
	}

	/** Call this when a field's value has changed. */
	changed(): void {
		if (!this.following) return;
		clearTimeout(this.timer);
		this.timer = setTimeout(() => this.write(), WRITE_DELAY_MS);
	}

	state(): URLSearchParams {
		const state = new URLSearchParams();
		for (const [name, field] of this.fields) {
			const text = field.get();
			if (text) state.set(name, text);
		}
		return state;
	}

	restore(state: URLSearchParams): void {
		for (const [name, field] of this.fields) {
			const text = state.get(name) || undefined;
			if (text !== (field.get() || undefined)) field.set(text);
		}
	}

	/** Hands over the address's state now, and whenever the user changes it. */
	follow(apply: (state: URLSearchParams) => void): void {
		const read = (): void => {
			clearTimeout(this.timer);
			apply(new URLSearchParams(location.hash.slice(1)));
		};
		read();
		window.addEventListener("hashchange", read);
		this.following = true;
	}

	private write(): void {
		history.replaceState(null, "", `#${this.state()}`);
	}
}
