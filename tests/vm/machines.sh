# shellcheck shell=bash disable=SC2034,SC2154
# SPDX-License-Identifier: BSD-3-Clause
# What tests/vm/run does differently for each architecture. Each function sets:
#   emulator, machine  QEMU's program, and its options
#   boot_options       for the kernel's command line
#   programs           the build folder of the guest's programs
#   make_arguments     what builds them there
#   userland           the folder whose /usr and /etc the guest sees, or nothing for the host's
#   search_path        where the guest finds other programs

describe_x86_64() {
	emulator=qemu-system-x86_64 machine=(-machine q35 -cpu Westmere)
	# The emulated TSC is the host's, and steady; the kernel's watchdog cannot tell.
	boot_options="console=ttyS0 tsc=reliable no_timer_check"
	programs=${KUTRACE_BUILD:-build} make_arguments=(all) userland=''
	# The system's own programs come first: version managers' shims are slow under emulation.
	search_path=/usr/sbin:/usr/bin:/sbin:/bin:$PATH
}

describe_arm64() {
	"$top/scripts/install-packages" arm64
	# The standard cipher for signing pointers is very slow to emulate, and so is SVE.
	emulator=qemu-system-aarch64
	machine=(-machine "virt,gic-version=3" -cpu "max,pauth-impdef=on,sve=off")
	boot_options=console=ttyAMA0
	userland=$("$top/tests/vm/fetch-userland" arm64)
	programs=${KUTRACE_BUILD:-build}/arm64
	make_arguments=(CROSS_COMPILE="$cross" SYSROOT="$userland" all arm64-programs)
	search_path=/usr/sbin:/usr/bin
}
