// SPDX-License-Identifier: BSD-3-Clause
// The interval that is most worth a look, and why.
import { count, findingTitle, roughTime } from "./format";
import type { Finding, Manifest } from "./manifest";
import { lengthOf } from "./view";

/** An interval stands out if it takes this many times the mean of its sort. */
const UNUSUAL_RATIO = 2;

/** The only one, or else the one that exceeds its like by most, if any stands out. */
export function notableInterval({ findings }: Manifest): Finding | undefined {
	const whole = findings.filter(({ cutOff }) => !cutOff);
	if (findings.length === 1) return whole[0];
	const excessNs = (each: Finding): number => lengthOf(each) - (each.alike?.meanNs ?? 0);
	return whole
		.filter((each) => each.alike && lengthOf(each) >= UNUSUAL_RATIO * each.alike.meanNs)
		.sort((a, b) => excessNs(b) - excessNs(a))[0];
}

export function whyNotable(finding: Finding): string {
	const { alike } = finding;
	const took = `${findingTitle(finding)} took ${roughTime(lengthOf(finding))}`;
	if (!alike || alike.count === 1) return took;
	return `${took}; the mean of ${count(alike.count)} is ${roughTime(alike.meanNs)}`;
}
