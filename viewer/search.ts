// SPDX-License-Identifier: BSD-3-Clause
// The Search tab.
import type { App } from "./app";

export function installSearch(app: App): void {
	app.panel.add("search");
}
