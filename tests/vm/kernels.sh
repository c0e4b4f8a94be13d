# shellcheck shell=bash disable=SC2034
# SPDX-License-Identifier: BSD-3-Clause
# The guest kernels.

# NAME SERIES ARCH KIND BASE FRAGMENT...: a stock kernel's BASE is the suffix of Debian's
# metapackages, and a built one's is the target of Kconfig that the fragments are laid over.
kernel_table() {
	cat <<-'END'
		6.12 6.12 x86_64 patched tinyconfig guest x86_64
		6.12-debug 6.12 x86_64 patched tinyconfig guest x86_64 debug
		6.12-unpatched 6.12 x86_64 unpatched tinyconfig guest x86_64
		6.12-rt 6.12 x86_64 patched tinyconfig guest x86_64 rt
		6.12-defconfig 6.12 x86_64 patched x86_64_defconfig defconfig
		6.12-arm64 6.12 arm64 patched tinyconfig guest arm64
		6.1 6.1 x86_64 patched tinyconfig guest x86_64 6.1
		7.3 7.3 x86_64 patched tinyconfig guest x86_64 7.3
		stock-6.1 6.1 x86_64 stock amd64
		stock-6.12 6.12 x86_64 stock 6.12-amd64
	END
}

# Sets series, arch, kind, base, fragments, cross and has_workaround for the kernel $1.
describe_kernel() {
	local row

	read -ra row < <(kernel_table | awk -v name="$1" '$1 "" == name') || {
		say "unknown kernel '$1'; choose one of: $(kernel_table | cut -d' ' -f1 | xargs)"
		exit 2
	}
	series=${row[1]} arch=${row[2]} kind=${row[3]} base=${row[4]} fragments=("${row[@]:5}")
	cross='' has_workaround=''
	[ "$arch" != arm64 ] || cross=aarch64-linux-gnu-
	# config/qemu-stale-int3.patch, without which x86 CPUs must take turns on one thread.
	[[ $series != 6.12 || $arch != x86_64 || $kind == stock ]] || has_workaround=yes
}
