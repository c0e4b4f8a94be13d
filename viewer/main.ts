// SPDX-License-Identifier: BSD-3-Clause
// Starts the viewer on the tiles that follow it in the page.
import "./style.css";
import { App } from "./app";
import { installBreakdown } from "./breakdown";
import { installContent } from "./content";
import { byId } from "./dom";
import { embeddedTiles, openEmbeddedSource, readManifest } from "./embedded";
import { showHeader } from "./header";
import { installHelp } from "./help";
import { takeInput } from "./input";
import { openJob } from "./job-page";
import { installMeasure } from "./measure";
import { installMinimap } from "./minimap";
import { installNavigation } from "./navigation";
import { installNotes } from "./notes";
import { chooseOpening } from "./opening";
import { readOverview } from "./overview";
import { PageCopy } from "./page-copy";
import { installRequests } from "./requests";
import { installRowLabels } from "./row-labels";
import { installRowTools } from "./row-tools";
import { installSearch } from "./search";
import { installSelection } from "./selection";
import { installShare } from "./share";
import type { TileSource } from "./source";
import { applyTheme, installTheme } from "./theme";
import { hideTooltip } from "./tooltip";
import { installWorkInView } from "./work-in-view";

function showFailure(error: Error): void {
	hideTooltip();
	byId("app").hidden = byId("job").hidden = true;
	byId("message").hidden = false;
	byId("message").textContent = error.message;
	console.error(`kutrace: ${error.message}`);
}

/** The address is restored in this order, and the help lists the keys in it. */
function installParts(app: App, copy: PageCopy): void {
	installNavigation(app);
	installRequests(app);
	installRowTools(app);
	installRowLabels(app);
	installWorkInView(app);
	installBreakdown(app);
	installContent(app);
	installSearch(app);
	installSelection(app);
	takeInput(app, installMeasure(app));
	installNotes(app);
	installShare(app, copy);
	installTheme(app);
	installHelp(app);
}

async function showTimeline(
	source: TileSource,
	copy: PageCopy,
	installMore?: (app: App) => void,
): Promise<void> {
	const app = new App(source, showFailure);
	const overview = await readOverview(app.scene.store);

	byId("message").hidden = true;
	byId("app").hidden = false;
	showHeader(source.manifest);
	installParts(app, copy);
	installMinimap(app, overview);
	chooseOpening(app, overview);
	installMore?.(app);
	app.address.follow(copy.savedState);
	await app.timeline.drawFully();
}

async function start(): Promise<void> {
	const copy = new PageCopy();
	const manifest = readManifest();
	if ("ranks" in manifest) {
		const timeline = await openJob(manifest, embeddedTiles(), copy.savedState);
		if (timeline) await showTimeline(timeline.source, copy, timeline.install);
	} else {
		await showTimeline(openEmbeddedSource(manifest), copy);
	}
	console.log("kutrace: ready");
}

applyTheme();
document.addEventListener("DOMContentLoaded", () => start().catch(showFailure));
