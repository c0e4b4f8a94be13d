// SPDX-License-Identifier: BSD-3-Clause
#include "symbols/binary.h"

#ifdef KT_HAVE_DW

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/array.h"
#include "symbols/cfi.h"
#include "symbols/elf_file.h"
#include "symbols/files.h"
#include "symbols/functions.h"

struct kt_binary {
	struct kt_elf_file code;
	struct kt_elf_file debug;
	struct kt_functions functions;
	bool is_complete;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; /* only for its .debug_frame, since it unpacks every section */
};

/* Ours is the same as any other process's. Its section headers come last. */
static bool open_vdso(struct kt_elf_file *file)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT

	if (header)
		file->elf =
			elf_memory((char *)header,
				   header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	return file->elf;
}

static bool open_code(struct kt_elf_file *file, const struct kt_inquiry *inquiry)
{
	const struct kt_code_origin *origin = &inquiry->origin;
	struct stat st;

	if (origin->origin.kind == KT_ORIGIN_VDSO)
		return inquiry->is_this_boot && open_vdso(file);
	if (kt_elf_open(file, kt_open_as_recorded(inquiry)))
		return true;
	return origin->build_id_bytes && inquiry->path[0] == '/' &&
	       kt_elf_open(file, kt_open_regular(AT_FDCWD, inquiry->path, 0, &st)) &&
	       kt_elf_has_build_id(file, origin->build_id, origin->build_id_bytes);
}

static Dwarf *open_debug_frame(const struct kt_elf_file *file)
{
	if (!kt_elf_has_section(file, ".debug_frame") && !kt_elf_has_section(file, ".zdebug_frame"))
		return NULL;
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

struct kt_binary *kt_binary_open(const struct kt_inquiry *inquiry)
{
	struct kt_binary *binary = calloc(1, sizeof(*binary));

	elf_version(EV_CURRENT);
	if (!binary || !open_code(&binary->code, inquiry)) {
		kt_binary_close(binary);
		return NULL;
	}
	binary->is_complete = kt_functions_add(&binary->functions, binary->code.elf, SHT_SYMTAB);
	if (!binary->is_complete && kt_elf_open_debug(&binary->debug, &binary->code, inquiry))
		binary->is_complete =
			kt_functions_add(&binary->functions, binary->debug.elf, SHT_SYMTAB);
	kt_functions_add(&binary->functions, binary->code.elf, SHT_DYNSYM);
	kt_functions_sort(&binary->functions);
	if (gelf_getclass(binary->code.elf) == ELFCLASS64) {
		binary->eh_frame = dwarf_getcfi_elf(binary->code.elf);
		binary->dwarf = open_debug_frame(&binary->code) ?: open_debug_frame(&binary->debug);
	}
	return binary;
}

void kt_binary_close(struct kt_binary *binary)
{
	if (!binary)
		return;
	dwarf_cfi_end(binary->eh_frame);
	dwarf_end(binary->dwarf);
	free(binary->functions.items);
	kt_elf_close(&binary->code);
	kt_elf_close(&binary->debug);
	free(binary);
}

void kt_binary_describe(const struct kt_binary *binary, struct kt_code_origin *origin)
{
	origin->flags = KT_CODE_READ | (binary->is_complete ? KT_CODE_COMPLETE : 0);
	origin->build_id_bytes = binary->code.build_id_bytes;
	memcpy(origin->build_id, binary->code.build_id, sizeof(origin->build_id));
}

void kt_binary_look_up(struct kt_binary *binary, uint64_t file_offset,
		       char name[KT_CODE_NAME_BYTES], struct kt_unwind_rule *rule)
{
	const char *symbol;
	uint64_t address;

	if (!kt_elf_address(&binary->code, file_offset, &address))
		return;
	symbol = kt_functions_find(&binary->functions, address);
	/* The rest is its version. */
	if (symbol)
		snprintf(name, KT_CODE_NAME_BYTES, "%.*s", (int)strcspn(symbol, "@"), symbol);
	if (!kt_cfi_rule(binary->eh_frame, address, rule) && binary->dwarf)
		kt_cfi_rule(dwarf_getcfi(binary->dwarf), address, rule);
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct kt_binary *kt_binary_open(const struct kt_inquiry *inquiry)
{
	return NULL;
}

void kt_binary_close(struct kt_binary *binary)
{
}

void kt_binary_describe(const struct kt_binary *binary, struct kt_code_origin *origin)
{
}

void kt_binary_look_up(struct kt_binary *binary, uint64_t file_offset,
		       char name[KT_CODE_NAME_BYTES], struct kt_unwind_rule *rule)
{
}

#endif
