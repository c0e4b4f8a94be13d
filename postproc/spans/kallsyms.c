// SPDX-License-Identifier: BSD-3-Clause
/* samptoname_k: names for kernel samples, from a copy of /proc/kallsyms. */
#include "base/array.h"
#include "base/message.h"
#include "postproc/classic/name.h"
#include "postproc/spans/samples.h"

struct symbol {
	uint64_t address;
	size_t line;
	char name[KT_NAME_LIMIT_BYTES + 1];
};

struct kallsyms {
	struct kt_sample_namer namer;
	struct symbol *symbols;
	size_t count;
	size_t room;
};

/* "ffffffff81000000 T _stext", and perhaps "[module]". */
static bool take_line(void *context, char *line)
{
	struct kallsyms *table = context;
	struct symbol symbol = { .line = table->count };
	char *type, *name;

	symbol.address = strtoull(line, &type, 16);
	if (type == line || type[0] != ' ' || !type[1] || type[2] != ' ' || !type[3])
		return true;
	name = type + 3;
	snprintf(symbol.name, sizeof(symbol.name), "%.*s", (int)strcspn(name, " \t"), name);
	if (!kt_reserve(table->symbols, table->room, table->count + 1))
		return false;
	table->symbols[table->count++] = symbol;
	return true;
}

static int by_address(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	return kt_order(x->address, y->address) ?: kt_order(x->line, y->line);
}

static const char *name_at(struct kt_sample_namer *namer, int32_t pid __attribute__((unused)),
			   uint64_t address)
{
	const struct kallsyms *table = container_of(namer, struct kallsyms, namer);
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* The lowest are no addresses, but offsets of per-CPU variables. */
	if (!low || (table->symbols[low - 1].address ^ address) >> 63)
		return NULL;
	return table->symbols[low - 1].name;
}

static bool load(struct kallsyms *table, const char *path)
{
	if (!kt_read_lines(path, take_line, table))
		return false;
	kt_sort(table->symbols, table->count, by_address);
	if (table->count && table->symbols[table->count - 1].address)
		return true;
	kt_say("%s has %s; make it with 'sudo cat /proc/kallsyms', in the boot that was traced",
	       path, table->count ? "only zeros for addresses" : "no line like 'ADDRESS T NAME'");
	return false;
}

int kt_name_kernel_samples(int fd, const char *kallsyms_path, FILE *out)
{
	struct kallsyms table = {
		.namer = { .event = KT_CL_PC_KERNEL,
			   .name = name_at,
			   .hint = "the symbols must come from the boot that was traced" },
	};
	int status = KT_EXIT_FAILED;

	if (load(&table, kallsyms_path))
		status = kt_name_samples(&table.namer, fd, out);
	free(table.symbols);
	return status;
}
