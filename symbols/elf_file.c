// SPDX-License-Identifier: BSD-3-Clause
#ifdef KT_HAVE_DW

#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/files.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define CRC32_POLYNOMIAL 0xedb88320U

struct search {
	struct kt_elf_file *found;
	const struct kt_elf_file *code;
	const char *link; /* the name in .gnu_debuglink, or NULL */
	GElf_Word crc;
};

bool kt_elf_open(struct kt_elf_file *file, int fd)
{
	const void *id;
	ssize_t id_bytes;

	if (fd < 0)
		return false;
	*file = (struct kt_elf_file){ elf_begin(fd, ELF_C_READ_MMAP, NULL), fd, .has_fd = true };
	if (elf_kind(file->elf) != ELF_K_ELF) {
		kt_elf_close(file);
		return false;
	}
	id_bytes = dwelf_elf_gnu_build_id(file->elf, &id);
	if (id_bytes > 0 && id_bytes <= KT_BUILD_ID_BYTES) {
		memcpy(file->build_id, id, id_bytes);
		file->build_id_bytes = id_bytes;
	}
	return true;
}

void kt_elf_close(struct kt_elf_file *file)
{
	elf_end(file->elf);
	if (file->has_fd)
		close(file->fd);
	*file = (struct kt_elf_file){ 0 };
}

bool kt_elf_has_build_id(const struct kt_elf_file *file, const uint8_t *id, size_t bytes)
{
	return file->build_id_bytes == bytes && !memcmp(file->build_id, id, bytes);
}

bool kt_elf_has_section(const struct kt_elf_file *file, const char *name)
{
	size_t names;

	if (!file->elf || elf_getshdrstrndx(file->elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(file->elf, names, header.sh_name) ?: "", name))
			return true;
	}
	return false;
}

bool kt_elf_address(const struct kt_elf_file *file, uint64_t file_offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    file_offset - segment.p_offset < segment.p_filesz) {
			*address = file_offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

static uint32_t checksum(const struct kt_elf_file *file)
{
	size_t bytes = 0;
	const uint8_t *data = (const uint8_t *)elf_rawfile(file->elf, &bytes);
	uint32_t table[256], crc = UINT32_MAX;

	for (uint32_t i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? CRC32_POLYNOMIAL : 0);
	}
	for (size_t i = 0; i < bytes; i++)
		crc = crc >> 8 ^ table[(uint8_t)(crc ^ data[i])];
	return ~crc;
}

static bool try_path(const struct search *search, const char *root, const char *prefix,
		     const char *folder, const char *infix, const char *name)
{
	const struct kt_elf_file *code = search->code;
	char path[PATH_MAX];
	struct stat st;

	if (snprintf(path, sizeof(path), "%s%s%s%s/%s", root, prefix, folder, infix, name) >=
		    PATH_MAX ||
	    !kt_elf_open(search->found, kt_open_regular(AT_FDCWD, path, 0, &st)))
		return false;
	/* The link may name the stripped file itself. */
	if (kt_elf_has_section(search->found, ".symtab") &&
	    (code->build_id_bytes ?
		     kt_elf_has_build_id(search->found, code->build_id, code->build_id_bytes) :
		     checksum(search->found) == search->crc))
		return true;
	kt_elf_close(search->found);
	return false;
}

static bool try_build_id(const struct search *search, const char *root)
{
	char name[2 * KT_BUILD_ID_BYTES + sizeof("/.debug")], *end = name;

	for (size_t i = 0; i < search->code->build_id_bytes; i++)
		end += sprintf(end, "%s%02x", i == 1 ? "/" : "", search->code->build_id[i]);
	stpcpy(end, ".debug");
	return end > name && try_path(search, root, DEBUG_FOLDER, "/.build-id", "", name);
}

/* The places that gdb looks in, for a binary at @path below @root. */
static bool try_root(const struct search *search, const char *root, const char *path)
{
	char folder[KT_CODE_NAME_BYTES];

	if (try_build_id(search, root))
		return true;
	if (!search->link || path[0] != '/')
		return false;
	snprintf(folder, sizeof(folder), "%.*s", (int)(strrchr(path, '/') - path), path);
	return try_path(search, root, "", folder, "", search->link) ||
	       try_path(search, root, "", folder, "/.debug", search->link) ||
	       try_path(search, root, DEBUG_FOLDER, folder, "", search->link);
}

bool kt_elf_open_debug(struct kt_elf_file *debug, const struct kt_elf_file *code,
		       const struct kt_inquiry *inquiry)
{
	char root[sizeof("/proc/self/fd/-2147483648")], own_path[KT_CODE_NAME_BYTES] = "";
	struct search search = { debug, .code = code };

	search.link = dwelf_elf_gnu_debuglink(code->elf, &search.crc);
	if (try_root(&search, "", inquiry->path))
		return true;
	if (!inquiry->is_this_boot || !code->has_fd)
		return false;
	/* A file that came from a container has the path that it has in there. */
	snprintf(root, sizeof(root), "/proc/self/fd/%d", code->fd);
	if (readlink(root, own_path, sizeof(own_path) - 1) < 0)
		return false;
	snprintf(root, sizeof(root), "/proc/%u/root", inquiry->origin.pid);
	return try_root(&search, root, own_path);
}

#endif
