// SPDX-License-Identifier: BSD-3-Clause
// Keeps the view in the address, after the "#". Each part has fields of its own there.

/** Browsers refuse a page that rewrites its address too often. */
const WRITE_DELAY_MS = 300;

export interface Field {
	/** Undefined or empty for the default, which is left out. */
	get(): string | undefined;
	/** Gets any text at all, or undefined for the default. */
	set?(text: string | undefined): void;
}

/** Undefined for text that is no number, or none that could be a time. */
export function numberIn(text: string | null | undefined): number | undefined {
	const value = text?.trim() ? Number(text) : Number.NaN;
	return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : undefined;
}

function stateIn(url: string): URLSearchParams {
	return new URLSearchParams(new URL(url).hash.slice(1));
}

export class Address {
	private readonly fields = new Map<string, Field>();
	private readonly finishers: ((state: URLSearchParams, whole: boolean) => void)[] = [];
	private timer?: number;
	private stopped = false;
	/** The state that the address was last brought to, or read as. */
	private written?: string;

	/** Fields are set in the order in which they were added. */
	keep(name: string, field: Field): void {
		this.fields.set(name, field);
	}

	/** For fields that mean something only together. */
	afterRestore(finish: (state: URLSearchParams, whole: boolean) => void): void {
		this.finishers.push(finish);
	}

	/** Call this when a field's value has changed. */
	changed(): void {
		if (this.written === undefined || this.stopped) return;
		clearTimeout(this.timer);
		this.timer = setTimeout(() => this.write(), WRITE_DELAY_MS);
	}

	/** For a page that is about to leave its address, and must not write it again. */
	stop(): void {
		clearTimeout(this.timer);
		this.stopped = true;
	}

	/** What goes after the "#". */
	text(without: string[] = []): string {
		const state = new URLSearchParams();
		for (const [name, field] of this.fields) {
			const text = !without.includes(name) && field.get();
			if (text) state.set(name, text);
		}
		return String(state).replaceAll("%2C", ",");
	}

	/** Unless `whole`, only the stretch of time changes. */
	restore(state: URLSearchParams, whole = true): void {
		for (const [name, field] of whole ? this.fields : []) {
			const text = state.get(name) || undefined;
			if (text !== (field.get() || undefined)) field.set?.(text);
		}
		for (const finish of this.finishers) finish(state, whole);
	}

	/** Reads the address, over the state that a copy was `saved` with, and again when it is edited. */
	follow(saved: string): void {
		const own = stateIn(location.href);
		const state = new URLSearchParams(saved);
		// The page writes "from" with every other field, so such an address is complete.
		const kept = own.has("from") ? ["notes", "views"] : [...state.keys()];
		for (const name of kept) if (!own.has(name)) own.set(name, state.get(name) ?? "");
		this.restore(own);
		this.written = this.text();

		window.addEventListener("hashchange", ({ newURL }) => {
			const edited = stateIn(newURL);
			this.restore(
				edited,
				[...edited.keys()].some((name) => name !== "from" && name !== "to"),
			);
			this.written = "";
			this.changed();
		});
	}

	private write(): void {
		const text = this.text();
		if (text !== this.written) history.replaceState(null, "", `#${text}`);
		this.written = text;
	}
}
