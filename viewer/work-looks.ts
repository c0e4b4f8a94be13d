// SPDX-License-Identifier: BSD-3-Clause
// On a stream's row, the look of a category depends on whose time it is.
import type { Work } from "./gpu-source";
import { KERNEL_SHADES, LOOKS, type Look, paler } from "./palette";
import type { Manifest } from "./source";

function lookOfKind({ kind }: Work): Look {
	return LOOKS[kind === "kernel" ? "gpuKernel" : kind] ?? LOOKS.group;
}

export class WorkLooks {
	private readonly colors = new Map<Work, number>();

	/** The kernels with most time get the shades that differ most. */
	constructor(private readonly manifest: Manifest) {
		const kernels = manifest.gpu.works.filter(({ kind }) => kind === "kernel");
		kernels.sort((a, b) => b.measuredNs - a.measuredNs);
		for (const [rank, work] of kernels.entries()) {
			this.colors.set(work, KERNEL_SHADES[rank % KERNEL_SHADES.length]);
		}
	}

	kindTitle(work: Work): string {
		return lookOfKind(work).title;
	}

	/** `who` is one more than the index of the work, or 0. */
	readonly of = (category: number, who: number): Look => {
		const look = LOOKS[this.manifest.categories[category].name];
		if (!who || (look !== LOOKS.gpuKernel && look !== LOOKS.estimated)) return look;
		const work = this.manifest.gpu.works[who - 1];
		const shade = this.colors.get(work);
		if (look === LOOKS.gpuKernel) return { ...look, color: shade ?? look.color, shades: undefined };
		const color = shade ?? lookOfKind(work).color;
		return { ...look, color, stripes: paler(color) };
	};
}
