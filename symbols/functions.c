// SPDX-License-Identifier: BSD-3-Clause
#ifdef KT_HAVE_DW

#include "symbols/functions.h"

#include "base/array.h"

/* Assembly has functions inside functions, though not many. */
#define MAX_NESTED 16

struct kt_function {
	uint64_t start;
	uint64_t bytes;
	const char *name;
	bool is_local;
};

static bool is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_size &&
	       symbol->st_shndx != SHN_UNDEF;
}

static void add_table(struct kt_functions *functions, Elf *elf, Elf_Data *table, size_t names)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		const char *name = is_function(&symbol) ? elf_strptr(elf, names, symbol.st_name) :
							  NULL;

		if (name && *name &&
		    kt_reserve(functions->items, functions->room, functions->count + 1))
			functions->items[functions->count++] =
				(struct kt_function){ symbol.st_value, symbol.st_size, name,
						      GELF_ST_BIND(symbol.st_info) == STB_LOCAL };
	}
}

bool kt_functions_add(struct kt_functions *functions, Elf *elf, GElf_Word type)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			add_table(functions, elf, elf_getdata(section, NULL), header.sh_link);
			return true;
		}
	}
	return false;
}

/* Of aliases, the one that a programmer would call comes last. */
static int compare(const void *left, const void *right)
{
	const struct kt_function *a = left, *b = right;

	if (a->start != b->start)
		return kt_order(a->start, b->start);
	if (a->is_local != b->is_local)
		return kt_order(b->is_local, a->is_local);
	return kt_order(strspn(b->name, "_"), strspn(a->name, "_"))	      ?:
		       kt_order(strcspn(b->name, "@"), strcspn(a->name, "@")) ?:
		       strcmp(b->name, a->name);
}

void kt_functions_sort(struct kt_functions *functions)
{
	if (functions->count)
		qsort(functions->items, functions->count, sizeof(*functions->items), compare);
}

const char *kt_functions_find(const struct kt_functions *functions, uint64_t address)
{
	size_t low = 0, high = functions->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (functions->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t back = 1; back <= low && back <= MAX_NESTED; back++) {
		const struct kt_function *function = &functions->items[low - back];

		if (address - function->start < function->bytes)
			return function->name;
	}
	return NULL;
}

#endif
