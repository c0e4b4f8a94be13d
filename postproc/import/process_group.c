// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/process_group.h"

#include <ctype.h>

#include "base/array.h"
#include "format/job.h"

static void add_rank(struct kt_group_arguments *args, int64_t listed, int32_t rank)
{
	args->ranks_hash = kt_profile_mix(args->ranks_hash, listed + 1ULL);
	args->listed++;
	if (listed == rank)
		args->place = args->listed;
}

/* Mostly a text, in which a long list is abridged: "[0, 1, ..., 63]". */
static void read_ranks(struct kt_scanner *scanner, int32_t rank, struct kt_group_arguments *args)
{
	int64_t listed;

	if (kt_scan_peek(scanner) == '[' && kt_scan_enter(scanner, '[')) {
		while (kt_scan_item(scanner))
			if (kt_scan_number(scanner, 0, &listed))
				add_rank(args, listed, rank);
		return;
	}
	if (!kt_scan_scalar(scanner))
		return;
	for (char *at = scanner->text; *at;) {
		if (isdigit((unsigned char)*at))
			add_rank(args, strtoll(at, &at, 10), rank);
		else
			at++;
	}
	if (strstr(scanner->text, "..."))
		args->listed = args->place = 0;
}

static void read_name(struct kt_scanner *scanner, struct kt_group_arguments *args)
{
	if (!kt_scan_scalar(scanner))
		return;
	for (size_t i = 0; i < scanner->text_bytes; i++)
		args->name_hash = kt_profile_mix(args->name_hash, (unsigned char)scanner->text[i]);
}

static uint32_t read_element_bytes(struct kt_scanner *scanner)
{
	static const struct {
		const char *name;
		uint32_t bytes;
	} types[] = { { "Float", 4 }, { "BFloat16", 2 }, { "Half", 2 },	 { "Double", 8 },
		      { "Long", 8 },  { "Int", 4 },	 { "Short", 2 }, { "Byte", 1 },
		      { "Char", 1 },  { "Bool", 1 } };

	if (!kt_scan_scalar(scanner))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (kt_scan_is(scanner, types[i].name))
			return types[i].bytes;
	return 0;
}

bool kt_read_group_argument(struct kt_scanner *scanner, int32_t rank,
			    struct kt_group_arguments *args)
{
	int64_t number;

	if (kt_scan_is(scanner, "Process Group Name"))
		read_name(scanner, args);
	else if (kt_scan_is(scanner, "Process Group Ranks"))
		read_ranks(scanner, rank, args);
	else if (kt_scan_is(scanner, "dtype"))
		args->element_bytes = read_element_bytes(scanner);
	else if (kt_scan_is(scanner, "Group size"))
		args->size = kt_scan_number(scanner, 0, &number) && number > 0 &&
					     number <= INT32_MAX ?
				     number :
				     0;
	else if (kt_scan_is(scanner, "Seq"))
		args->after_sequence =
			kt_scan_number(scanner, 0, &number) && number >= 0 ? number + 1ULL : 0;
	else
		return false;
	return true;
}

struct kt_profile_collective kt_collective_of(const struct kt_group_arguments *args,
					      int64_t elements)
{
	bool has_group = args->name_hash || args->ranks_hash;

	return (struct kt_profile_collective){
		.communicator = has_group ? kt_profile_mix(kt_profile_mix(0, args->name_hash),
							   args->ranks_hash) :
					    0,
		.sequence = args->after_sequence ? args->after_sequence - 1 :
						   KT_COLLECTIVE_NO_SEQUENCE,
		.bytes = elements > 0 ? (uint64_t)elements * args->element_bytes : 0,
		.member = args->place ? args->place - 1 : KT_COLLECTIVE_NO_PEER,
		.members = args->size ?: args->listed,
	};
}
