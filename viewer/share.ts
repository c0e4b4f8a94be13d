// SPDX-License-Identifier: BSD-3-Clause
// The Share dialog: a link, a copy of the page, and pictures.
import type { App } from "./app";
import { byId } from "./dom";
import type { PageCopy } from "./page-copy";
import { pictureAsPng, pictureAsSvg } from "./picture";

/** The browser has begun to save by then. */
const KEEP_BLOB_MS = 60_000;

function download(name: string, blob: Blob): string {
	const link = document.createElement("a");
	link.href = URL.createObjectURL(blob);
	link.download = name;
	link.click();
	setTimeout(() => URL.revokeObjectURL(link.href), KEEP_BLOB_MS);
	return `Saved as ${name}.`;
}

export function installShare(app: App, copy: PageCopy): void {
	const link = byId<HTMLInputElement>("link");
	const outcome = byId("share-outcome");
	const stem = app.scene.manifest.file.replace(/^.*\/|(\.trace|\.json)?(\.gz)?$/g, "") || "trace";
	const actions: Record<string, () => Promise<string>> = {
		async "copy-link"(): Promise<string> {
			link.select();
			await navigator.clipboard.writeText(link.value);
			return "The link is copied.";
		},
		"save-page": async () => download(`${stem}-notes.html`, copy.with(app.address.text())),
		"save-png": async () => download(`${stem}.png`, await pictureAsPng(app)),
		"save-svg": async () =>
			download(`${stem}.svg`, new Blob([await pictureAsSvg(app)], { type: "image/svg+xml" })),
	};
	for (const [id, act] of Object.entries(actions)) {
		byId(id).addEventListener("click", async () => {
			outcome.textContent = await act().catch((error) => `That failed: ${error.message}`);
		});
	}
	if (!copy.hasData) {
		byId<HTMLButtonElement>("save-page").disabled = true;
		byId("about-copy").textContent =
			"This page gets its data from kutrace view. For a file, run kutrace html --from --to.";
	}
	const show = (): void => {
		link.value = `${location.href.replace(/#.*/, "")}#${app.address.text()}`;
		outcome.textContent = "";
		byId<HTMLDialogElement>("share").showModal();
		byId("copy-link").focus();
	};
	app.commands.add({ keys: ["x"], title: "Share or export", button: "show-share", run: show });
}
