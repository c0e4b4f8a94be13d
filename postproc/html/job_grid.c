// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/job_grid.h"

#include "format/event.h"

/* With more cells, jitter is left out and times are rough, so that they compress. */
#define MOST_FINE_CELLS (1U << 20)
#define FINE_BITS 10
#define ROUGH_BITS 4

enum grid_column {
	HEADER,
	DURATION,
	COST,
	LATE,
	WAITED,
	RELAYED,
	WAITED_FOR,
	GRID_COLUMNS,
};

/* A floating-point number that sorts as the time does, plus 1; or 0 if that is unknown. */
static uint64_t code_of(const struct kt_job_grid *grid, int64_t ns)
{
	unsigned int dropped;

	if (ns < 0)
		return 0;
	if (ns < grid->least_ns)
		return 1;
	if (!(ns >> (grid->precision + 1)))
		return 1 + ns;
	dropped = 63 - __builtin_clzll(ns) - grid->precision;
	return 1 + ((uint64_t)dropped << grid->precision) + (((ns >> (dropped - 1)) + 1) >> 1);
}

static void put_cell(const struct kt_job_grid *grid, const struct kt_job_cell *cell,
		     struct kt_column *columns)
{
	bool has_waited = cell->waited_for != KT_JOB_NONE && cell->waited_ns >= grid->least_ns;

	if (cell->begin_ns == KT_JOB_UNKNOWN) {
		kt_column_put(&columns[DURATION], 0);
		return;
	}
	kt_column_put(&columns[DURATION], code_of(grid, cell->end_ns - cell->begin_ns) ?: 1);
	kt_column_put(&columns[COST], code_of(grid, cell->cost_ns));
	kt_column_put(&columns[LATE], code_of(grid, cell->late_ns));
	kt_column_put(&columns[WAITED], code_of(grid, cell->waited_ns));
	kt_column_put(&columns[RELAYED], code_of(grid, cell->relayed_ns));
	kt_column_put(&columns[WAITED_FOR],
		      2 * (has_waited ? cell->waited_for + 1ULL : 0) + cell->stands_out);
}

static bool pack(struct kt_job_grid *grid, const struct kt_stragglers *job,
		 struct kt_packer *packer)
{
	size_t cells = job->ranks.count * grid->step_count;
	struct kt_column columns[GRID_COLUMNS] = { 0 };

	grid->precision = cells > MOST_FINE_CELLS ? ROUGH_BITS : FINE_BITS;
	grid->least_ns = cells > MOST_FINE_CELLS ? grid->noise_ns : 0;
	for (size_t rank = 0; rank < job->ranks.count; rank++)
		for (size_t step = 0; step < grid->step_count; step++)
			put_cell(grid, kt_job_cell(job, rank, grid->first_step + step), columns);

	kt_column_put(&columns[HEADER], 0);
	kt_column_put(&columns[HEADER], cells);
	kt_column_put(&columns[HEADER], GRID_COLUMNS - DURATION);
	for (int i = DURATION; i < GRID_COLUMNS; i++) {
		kt_column_put(&columns[HEADER], 0);
		kt_column_put(&columns[HEADER], columns[i].len);
	}
	grid->packed.len = 0;
	kt_packer_pack(packer, columns, GRID_COLUMNS, &grid->packed);
	kt_columns_free(columns, GRID_COLUMNS);
	return grid->packed.len;
}

/* A run of late steps can stand out with each under the threshold, and its waits must show too. */
static int64_t noise_of(const struct kt_stragglers *job)
{
	int64_t ns = job->threshold_ns;

	for (size_t i = 0; i < job->ranks.count * job->steps.count; i++)
		if (job->cells[i].stands_out && job->cells[i].late_ns / 2 < ns)
			ns = job->cells[i].late_ns / 2;
	return ns > 0 ? ns : 1;
}

bool kt_job_grid_make(struct kt_job_grid *grid, const struct kt_stragglers *job,
		      struct kt_packer *packer, size_t step, uint64_t most_bytes)
{
	*grid = (struct kt_job_grid){ .step_count = job->steps.count };
	grid->noise_ns = noise_of(job);
	for (;; grid->step_count /= 2) {
		grid->first_step = kt_earlier(step - kt_earlier(step, grid->step_count / 2),
					      job->steps.count - grid->step_count);
		if (!pack(grid, job, packer))
			return false;
		if (grid->packed.len <= most_bytes || grid->step_count <= 1)
			return true;
	}
}
