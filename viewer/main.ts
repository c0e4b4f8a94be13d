// SPDX-License-Identifier: BSD-3-Clause
// Starts the viewer on the tiles that follow it in the page.
import "./style.css";
import { App } from "./app";
import { installContent } from "./content";
import { byId } from "./dom";
import { openEmbeddedSource } from "./embedded";
import { showHeader } from "./header";
import { takeInput } from "./input";
import { installSearch } from "./search";
import { applyTheme, installTheme } from "./theme";
import { hideTooltip } from "./tooltip";

function showFailure(error: Error): void {
	hideTooltip();
	byId("app").hidden = true;
	byId("message").hidden = false;
	byId("message").textContent = error.message;
	console.error(`kutrace: ${error.message}`);
}

async function start(): Promise<void> {
	const source = await openEmbeddedSource();
	byId("message").hidden = true;
	byId("app").hidden = false;
	showHeader(source.manifest);

	const app = new App(source, showFailure);
	for (const install of [installTheme, installContent, installSearch, takeInput]) install(app);
	await app.timeline.drawFully();
	console.log("kutrace: ready");
}

applyTheme();
document.addEventListener("DOMContentLoaded", () => start().catch(showFailure));
