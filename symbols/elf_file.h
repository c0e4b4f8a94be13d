/* SPDX-License-Identifier: BSD-3-Clause */
/* An open ELF file, and the search for its debug file, which stays on this machine. */
#ifndef KT_SYMBOLS_ELF_FILE_H
#define KT_SYMBOLS_ELF_FILE_H

#include <gelf.h>

#include "format/code.h"

/* Starts as all zeros. */
struct kt_elf_file {
	Elf *elf;
	int fd;
	bool has_fd;
	size_t build_id_bytes;
	uint8_t build_id[KT_BUILD_ID_BYTES];
};

/* Takes over @fd, which may be -1. */
bool kt_elf_open(struct kt_elf_file *file, int fd);
void kt_elf_close(struct kt_elf_file *file);

/* Opens one that has the build id of @code or, for want of that, the checksum that it names. */
bool kt_elf_open_debug(struct kt_elf_file *debug, const struct kt_elf_file *code,
		       const struct kt_inquiry *inquiry);

bool kt_elf_has_build_id(const struct kt_elf_file *file, const uint8_t *id, size_t bytes);
bool kt_elf_has_section(const struct kt_elf_file *file, const char *name);

/* The address that symbols give to the code at @file_offset. */
bool kt_elf_address(const struct kt_elf_file *file, uint64_t file_offset, uint64_t *address);

#endif
