// SPDX-License-Identifier: BSD-3-Clause
// Adds what the trace holds to the frame: its rows, overlays and tabs.
import type { App } from "./app";
import { installLegend } from "./legend";

export function installContent(app: App): void {
	installLegend(app);
}
