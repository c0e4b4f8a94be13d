// SPDX-License-Identifier: BSD-3-Clause
// Adds what the trace holds to the frame: its legend and tabs.
import type { App } from "./app";
import { installDetails } from "./details";
import { installFindings } from "./findings";
import { installFlame } from "./flame";
import { installLegend } from "./legend";

export function installContent(app: App): void {
	installLegend(app);
	installDetails(app);
	installFindings(app);
	installFlame(app);
}
