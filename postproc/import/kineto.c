// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/kineto.h"

#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "postproc/import/decimal.h"
#include "postproc/import/process_group.h"
#include "postproc/job/labels.h"

#define US_TO_NS_DIGITS 3
#define UNKNOWN KT_KINETO_NO_ID
#define NO_NAME "(no name)"

/* CUPTI's numbers for cudaLaunchKernelExC, which older versions of kineto name "INVALID". */
#define CBID_LAUNCH_KERNEL_EX 430
#define CBID_LAUNCH_KERNEL_EX_PTSZ 431

static const struct {
	const char *name;
	enum kt_profile_type type;
	enum kt_gpu_kind kind;
} categories[] = {
	{ "cuda_runtime", KT_PROFILE_CALL, 0 },
	{ "cuda_driver", KT_PROFILE_CALL, 0 },
	{ "kernel", KT_PROFILE_RUN, KT_GPU_KERNEL },
	{ "gpu_memcpy", KT_PROFILE_RUN, KT_GPU_COPY },
	{ "gpu_memset", KT_PROFILE_RUN, KT_GPU_MEMSET },
	{ "user_annotation", KT_PROFILE_MARK, 0 },
	{ "cuda_sync", KT_PROFILE_SYNC, 0 },
	{ "cpu_op", KT_PROFILE_OPERATOR, 0 },
	/* Older spellings. */
	{ "Operator", KT_PROFILE_OPERATOR, 0 },
	{ "Runtime", KT_PROFILE_CALL, 0 },
	{ "Kernel", KT_PROFILE_RUN, KT_GPU_KERNEL },
	{ "Memcpy", KT_PROFILE_RUN, KT_GPU_COPY },
	{ "Memset", KT_PROFILE_RUN, KT_GPU_MEMSET },
};

struct arguments {
	int64_t correlation;
	int64_t device;
	int64_t stream;
	int64_t cbid;
	int64_t bytes;
	int64_t elements;
	union kt_gpu_detail kernel;
	struct kt_group_arguments group;
};

/* Passes over a number that is negative or above @most. */
static int64_t read_count(struct kt_scanner *scanner, int64_t most, int64_t otherwise)
{
	int64_t count;

	return kt_scan_number(scanner, 0, &count) && count >= 0 && count <= most ? count :
										   otherwise;
}

/* An id is a number, or a text with one in it, as "stream 7". */
static int64_t read_id(struct kt_scanner *scanner)
{
	int64_t id = UNKNOWN;
	const char *digits;

	if (!kt_scan_scalar(scanner) ||
	    kt_parse_decimal(scanner->text, scanner->text_bytes, 0, &id))
		return id;
	digits = strpbrk(scanner->text, "0123456789");
	return digits ? strtoll(digits, NULL, strncmp(digits, "0x", 2) ? 10 : 16) : UNKNOWN;
}

static void read_text(struct kt_scanner *scanner, char *text, size_t room)
{
	if (!kt_scan_scalar(scanner))
		return;
	if (room > scanner->text_bytes)
		room = scanner->text_bytes + 1;
	memcpy(text, scanner->text, room - 1);
	text[room - 1] = '\0';
}

static void read_dimensions(struct kt_scanner *scanner, uint32_t most, uint32_t sizes[3])
{
	if (!kt_scan_enter(scanner, '['))
		return;
	for (size_t i = 0; kt_scan_item(scanner); i++) {
		if (i < 3)
			sizes[i] = read_count(scanner, most, 0);
		else
			kt_scan_skip(scanner);
	}
}

static void read_block(struct kt_scanner *scanner, union kt_gpu_detail *kernel)
{
	uint32_t sizes[3] = { 0 };

	read_dimensions(scanner, UINT16_MAX, sizes);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		kernel->block[i] = sizes[i];
}

static void read_arguments(struct kt_scanner *scanner, struct kt_kineto_event *read,
			   struct arguments *args)
{
	if (!kt_scan_enter(scanner, '{'))
		return;
	while (kt_scan_key(scanner)) {
		if (kt_scan_is(scanner, "correlation"))
			args->correlation = read_count(scanner, INT64_MAX, 0);
		else if (kt_scan_is(scanner, "cbid"))
			args->cbid = read_count(scanner, INT64_MAX, 0);
		else if (kt_scan_is(scanner, "device"))
			args->device = read_id(scanner);
		else if (kt_scan_is(scanner, "stream"))
			args->stream = read_id(scanner);
		else if (kt_scan_is(scanner, "bytes"))
			args->bytes = read_count(scanner, INT64_MAX, 0);
		else if (kt_scan_is(scanner, "grid"))
			read_dimensions(scanner, UINT32_MAX, args->kernel.grid);
		else if (kt_scan_is(scanner, "block"))
			read_block(scanner, &args->kernel);
		else if (kt_scan_is(scanner, "registers per thread"))
			args->kernel.registers = read_count(scanner, UINT16_MAX, 0);
		else if (kt_scan_is(scanner, "shared memory"))
			args->kernel.shared_bytes = read_count(scanner, UINT32_MAX, 0);
		else if (kt_scan_is(scanner, "Collective name"))
			read_text(scanner, read->collective_name, sizeof(read->collective_name));
		else if (kt_scan_is(scanner, "External id") || kt_scan_is(scanner, "external id"))
			read->event.external_id = read_count(scanner, INT64_MAX, 0);
		else if (kt_scan_is(scanner, "In msg nelems"))
			args->elements = read_count(scanner, INT64_MAX, UNKNOWN);
		else if (kt_scan_is(scanner, "name"))
			read_text(scanner, read->label, sizeof(read->label));
		else if (!kt_read_group_argument(scanner, read->rank, &args->group))
			kt_scan_skip(scanner);
	}
}

static bool read_category(struct kt_scanner *scanner, struct kt_profile_event *event)
{
	if (!kt_scan_scalar(scanner))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		if (*scanner->text == *categories[i].name &&
		    kt_scan_is(scanner, categories[i].name)) {
			event->type = categories[i].type;
			event->kind = categories[i].kind;
			break;
		}
	}
	return true;
}

static void set_name(struct kt_kineto_event *read, const char *text, size_t bytes)
{
	memmove(read->name, text, bytes + 1);
	read->name_bytes = bytes;
}

static void read_name(struct kt_scanner *scanner, struct kt_kineto_event *read)
{
	if (kt_scan_scalar(scanner))
		set_name(read, scanner->text, scanner->text_bytes);
}

static void settle_call(struct kt_kineto_event *read, const struct arguments *args)
{
	static const char launch[] = "cudaLaunchKernelExC";

	if ((args->cbid == CBID_LAUNCH_KERNEL_EX || args->cbid == CBID_LAUNCH_KERNEL_EX_PTSZ) &&
	    !strcmp(read->name, "INVALID"))
		set_name(read, launch, strlen(launch));
}

/* On a device's side, the pid and the tid repeat the device and the stream. */
static void settle_run(struct kt_kineto_event *read, const struct arguments *args, int64_t tid)
{
	int64_t device = args->device != UNKNOWN ? args->device : read->pid;
	int64_t stream = args->stream != UNKNOWN ? args->stream : tid;
	struct kt_profile_event *event = &read->event;

	if (!read->name_bytes)
		set_name(read, NO_NAME, strlen(NO_NAME));
	if (device >= 0 && device < KT_GPU_NO_DEVICE)
		event->device = device;
	if (stream != UNKNOWN)
		event->stream = stream;
	if (event->kind == KT_GPU_KERNEL)
		event->detail = args->kernel;
	else
		event->detail.bytes = args->bytes;
	if (read->collective_name[0] && args->elements != UNKNOWN)
		snprintf(read->remark, sizeof(read->remark), "%s of %s element%s",
			 read->collective_name, KT_COUNT(args->elements),
			 args->elements == 1 ? "" : "s");
	else
		memcpy(read->remark, read->collective_name, sizeof(read->collective_name));
}

/* Older versions file annotations under operators. Those of a distributed job are kept. */
static void settle_operator(struct kt_kineto_event *read)
{
	if (read->event.type != KT_PROFILE_OPERATOR || !read->name_bytes ||
	    !strcmp(read->name, "record_param_comms"))
		return;
	read->event.type = kt_is_gloo_label(read->name) || !strncmp(read->name, "ProfilerStep#",
								    strlen("ProfilerStep#")) ?
				   KT_PROFILE_MARK :
				   0;
}

/* Most events are, and their first three keys say so. */
static bool is_of_no_use(const struct kt_kineto_event *read, bool has_category)
{
	if (read->phase == 'X')
		return has_category && !read->event.type;
	return read->phase && read->phase != 'M';
}

bool kt_kineto_read(struct kt_scanner *scanner, struct kt_kineto_event *read)
{
	struct arguments args = { .device = UNKNOWN, .stream = UNKNOWN, .elements = UNKNOWN };
	struct kt_profile_event *event = &read->event;
	bool has_category = false;
	int64_t tid = UNKNOWN;

	*event = (struct kt_profile_event){
		.start_ns = KT_NO_TIME,
		.duration_ns = KT_NO_TIME,
		.stream = KT_GPU_NO_STREAM,
		.device = KT_GPU_NO_DEVICE,
	};
	read->phase = read->label[0] = read->remark[0] = read->collective_name[0] = '\0';
	read->pid = UNKNOWN;
	set_name(read, "", 0);
	if (!kt_scan_enter(scanner, '{'))
		return false;
	while (kt_scan_key(scanner)) {
		if (is_of_no_use(read, has_category)) {
			kt_scan_skip(scanner);
			continue;
		}
		if (kt_scan_is(scanner, "ph"))
			read->phase = kt_scan_scalar(scanner) ? scanner->text[0] : '\0';
		else if (kt_scan_is(scanner, "cat"))
			has_category = read_category(scanner, event);
		else if (kt_scan_is(scanner, "name"))
			read_name(scanner, read);
		else if (kt_scan_is(scanner, "pid"))
			read->pid = read_id(scanner);
		else if (kt_scan_is(scanner, "tid"))
			tid = read_id(scanner);
		else if (kt_scan_is(scanner, "ts"))
			kt_scan_number(scanner, US_TO_NS_DIGITS, &event->start_ns);
		else if (kt_scan_is(scanner, "dur"))
			kt_scan_number(scanner, US_TO_NS_DIGITS, &event->duration_ns);
		else if (kt_scan_is(scanner, "args"))
			read_arguments(scanner, read, &args);
		else
			kt_scan_skip(scanner);
		settle_operator(read);
	}
	read->collective = kt_collective_of(&args.group, args.elements);
	if (read->phase != 'X')
		event->type = 0;
	event->correlation = args.correlation;
	event->tid = tid == UNKNOWN ? 0 : tid;
	if (event->type == KT_PROFILE_CALL)
		settle_call(read, &args);
	else if (event->type == KT_PROFILE_RUN || event->type == KT_PROFILE_SYNC)
		settle_run(read, &args, tid);
	return !scanner->expected;
}
