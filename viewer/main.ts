// SPDX-License-Identifier: BSD-3-Clause
// Starts the viewer on the tiles that follow it in the page.
import { byId } from "./dom";
import { openEmbeddedSource } from "./embedded";
import { showHeader } from "./header";
import { takeInput } from "./input";
import { css, THEME } from "./palette";
import { Timeline } from "./timeline";
import { hideTooltip } from "./tooltip";

function showFailure(error: Error): void {
	hideTooltip();
	byId("app").hidden = true;
	byId("message").hidden = false;
	byId("message").textContent = error.message;
	console.error(`kutrace: ${error.message}`);
}

async function start(): Promise<void> {
	const source = openEmbeddedSource();
	byId("message").hidden = true;
	byId("app").hidden = false;
	showHeader(source.manifest);

	const timeline = new Timeline(source, showFailure);
	takeInput(timeline);
	await timeline.drawFully();
	console.log("kutrace: ready");
}

for (const [name, color] of Object.entries(THEME)) {
	document.documentElement.style.setProperty(`--${name}`, css(color));
}
document.addEventListener("DOMContentLoaded", () => start().catch(showFailure));
