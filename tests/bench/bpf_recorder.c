// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: bpf_recorder TRACEPOINT... -- COMMAND...
 * eBPF's best case: at each raw tracepoint, store one timed word in a per-CPU array.
 */
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/must.h"

#define RING_WORDS 2048

#define INSN(op, dst, src, offset, value) ((struct bpf_insn){ op, dst, src, offset, value })
#define ALU(op, dst, value) INSN(BPF_ALU64 | (op) | BPF_K, dst, 0, 0, value)
#define ALU_REG(op, dst, src) INSN(BPF_ALU64 | (op) | BPF_X, dst, src, 0, 0)
#define LOAD(dst, src, offset) INSN(BPF_LDX | BPF_MEM | BPF_DW, dst, src, offset, 0)
#define STORE(dst, offset, src) INSN(BPF_STX | BPF_MEM | BPF_DW, dst, src, offset, 0)
#define CALL(helper) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, helper)

static int bpf(int command, union bpf_attr *attr)
{
	return (int)must(syscall(SYS_bpf, command, attr, sizeof(*attr)));
}

/* The map's one value is a cursor and then the ring. */
static int load_program(int map)
{
	const struct bpf_insn program[] = {
		LOAD(BPF_REG_6, BPF_REG_1, 0),
		CALL(BPF_FUNC_ktime_get_ns),
		ALU(BPF_LSH, BPF_REG_0, 44),
		ALU(BPF_AND, BPF_REG_6, 0xffff),
		ALU_REG(BPF_OR, BPF_REG_6, BPF_REG_0),
		INSN(BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -4, 0),
		ALU_REG(BPF_MOV, BPF_REG_2, BPF_REG_10),
		ALU(BPF_ADD, BPF_REG_2, -4),
		INSN(BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map),
		INSN(0, 0, 0, 0, 0),
		CALL(BPF_FUNC_map_lookup_elem),
		INSN(BPF_JMP | BPF_JEQ | BPF_K, BPF_REG_0, 0, 6, 0),
		LOAD(BPF_REG_1, BPF_REG_0, 0),
		ALU(BPF_ADD, BPF_REG_1, 8),
		ALU(BPF_AND, BPF_REG_1, (RING_WORDS - 1) * 8),
		STORE(BPF_REG_0, 0, BPF_REG_1),
		ALU_REG(BPF_ADD, BPF_REG_0, BPF_REG_1),
		STORE(BPF_REG_0, 8, BPF_REG_6),
		ALU(BPF_MOV, BPF_REG_0, 0),
		INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0),
	};
	static union bpf_attr attr;

	attr.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	attr.insn_cnt = sizeof(program) / sizeof(*program);
	attr.insns = (uintptr_t)program;
	attr.license = (uintptr_t) "Dual BSD/GPL";
	return bpf(BPF_PROG_LOAD, &attr);
}

int main(int argc, char **argv)
{
	static union bpf_attr map, attachment;
	int next = 1, status;

	map.map_type = BPF_MAP_TYPE_PERCPU_ARRAY;
	map.key_size = 4;
	map.value_size = (1 + RING_WORDS) * 8;
	map.max_entries = 1;
	attachment.raw_tracepoint.prog_fd = load_program(bpf(BPF_MAP_CREATE, &map));
	for (; next < argc && strcmp(argv[next], "--") != 0; next++) {
		attachment.raw_tracepoint.name = (uintptr_t)argv[next];
		bpf(BPF_RAW_TRACEPOINT_OPEN, &attachment);
	}
	if (next + 1 >= argc)
		errx(2, "usage: bpf_recorder TRACEPOINT... -- COMMAND...");
	if (!must(fork()))
		must(execvp(argv[next + 1], argv + next + 1));
	must(wait(&status));
	return !!status;
}
