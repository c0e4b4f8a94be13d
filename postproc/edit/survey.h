/* SPDX-License-Identifier: BSD-3-Clause */
/* What lies where in a file, learnt from its chunks' headers without reading any block. */
#ifndef KT_EDIT_SURVEY_H
#define KT_EDIT_SURVEY_H

#include "postproc/edit/inputs.h"
#include "postproc/read/slice.h"

struct kt_slice_place {
	uint64_t offset;
	uint64_t begin; /* ticks */
	uint64_t end;
	uint32_t number;
	bool lists_threads;
	struct kt_losses lost;
};

/* Set @input, and the rest to zero. */
struct kt_survey {
	struct kt_input *input;
	bool made;
	uint64_t begin; /* of the window, in ticks */
	uint64_t end;
	struct kt_slice_place *slices;
	size_t slice_count;
	size_t slice_room;
	struct kt_name *names;
	size_t name_count;
	size_t name_room;
	uint64_t *code_offsets; /* of its chunks of that type */
	size_t code_count;
	size_t code_room;
	struct kt_clocks *clocks; /* the origin, and each later reading */
	size_t clock_count;
	size_t clock_room;
	struct kt_trigger_chunk trigger;
	bool has_trigger;
	bool has_gpu_chunks;
	bool is_compressed;
};

/* The next two return false, having said why. They count faults, and name none. */
bool kt_survey_make(struct kt_survey *survey);

/* Reads a slice into @slice. */
bool kt_survey_read(const struct kt_survey *survey, size_t index, struct kt_slice *slice);

/* Opens the input at its first chunk. NULL, having said why, if it is gone. */
struct kt_chunks *kt_survey_rewind(const struct kt_survey *survey);

void kt_survey_free(struct kt_survey *survey);

static inline const struct kt_basis *kt_survey_basis(const struct kt_survey *survey)
{
	return &survey->input->session.basis;
}

/* The tick of a time from the origin, or the nearest one in the window. */
uint64_t kt_survey_ticks(const struct kt_survey *survey, int64_t ns);

/* The trigger's interval, as near as the window allows. */
void kt_survey_trigger(const struct kt_survey *survey, uint64_t *begin, uint64_t *end);

/* The first slice that ends after @ticks, or else the last. */
size_t kt_survey_slice_at(const struct kt_survey *survey, uint64_t ticks);

#define KT_SLICE_CONTENTS (1U << KT_CHUNK_THREADS | 1U << KT_CHUNK_BLOCK)

#endif
