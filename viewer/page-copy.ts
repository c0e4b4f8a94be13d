// SPDX-License-Identifier: BSD-3-Clause
// A copy of the page that opens with today's notes and view.
import { byId } from "./dom";

/** Made before the viewer changes the document. */
export class PageCopy {
	/** What this page was saved with, if it is a copy itself. */
	readonly savedState = byId<HTMLMetaElement>("saved-state").content;
	private readonly head = document.head.cloneNode(true) as HTMLElement;
	/** The data is large and never changes, so only the rest is kept as text. */
	private readonly body = [...document.body.children].map((element) =>
		element instanceof HTMLScriptElement ? element : element.outerHTML,
	);

	/** False for a page that a server gives its tiles. */
	get hasData(): boolean {
		return byId("manifest").dataset.served === undefined;
	}

	with(state: string): Blob {
		(this.head.querySelector("#saved-state") as HTMLMetaElement).content = state;
		const body = this.body.flatMap((part) => [
			typeof part === "string" ? part : part.outerHTML,
			"\n",
		]);
		const start = `<!doctype html>\n<html lang="en">\n${this.head.outerHTML}\n<body>\n`;
		return new Blob([start, ...body], { type: "text/html" });
	}
}
