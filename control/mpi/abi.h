/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The program's MPI library, found as it runs. Every argument that we pass on is an integer or a
 * pointer, and so takes one word, whether a handle is an int (MPICH) or a pointer (Open MPI).
 */
#ifndef KT_MPI_ABI_H
#define KT_MPI_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KT_MPI_ANY_TAG (-1)

typedef uintptr_t kt_handle;

union kt_word {
	kt_handle handle;
	int number;
	int64_t wide;
	void *pointer;
};

/* A handle that one of these stores may be half a word, so start it as zero. */
#define KT_MPI_QUERIES(X)                                                              \
	X(Comm_rank, kt_handle, int *)                                                 \
	X(Comm_size, kt_handle, int *)                                                 \
	X(Comm_test_inter, kt_handle, int *)                                           \
	X(Comm_group, kt_handle, kt_handle *)                                          \
	X(Comm_create_keyval, int (*)(kt_handle, int, void *, void *, void **, int *), \
	  int (*)(kt_handle, int, void *, void *), int *, void *)                      \
	X(Comm_get_attr, kt_handle, int, void *, int *)                                \
	X(Comm_set_attr, kt_handle, int, void *)                                       \
	X(Group_translate_ranks, kt_handle, int, const int *, kt_handle, int *)        \
	X(Group_free, kt_handle *)                                                     \
	X(Type_size_x, kt_handle, int64_t *)                                           \
	X(Initialized, int *)                                                          \
	X(Get_library_version, char *, int *)

#define KT_DECLARE_QUERY(name, ...) int (*(name))(__VA_ARGS__);

struct kt_mpi_abi {
	size_t handle_bytes;
	kt_handle world;
	kt_handle self;
	kt_handle no_communicator;
	int any_source;
	uintptr_t ignored_status;
	size_t source_index; /* among the ints of a status; the tag comes next */
	KT_MPI_QUERIES(KT_DECLARE_QUERY)
};

extern struct kt_mpi_abi kt_mpi;

/* What the program would have called without us, or NULL. */
void *kt_mpi_find(const char *name);

/* Fills in kt_mpi's functions. Returns false if there is no MPI, or only a stand-in for one. */
bool kt_mpi_find_queries(void);

/* Fills in the rest. Returns false for an MPI that we do not know. */
bool kt_mpi_recognise(void);

/* The upper half of a word that holds an int may be anything. */
static inline kt_handle kt_handle_of(union kt_word word)
{
	return kt_mpi.handle_bytes == sizeof(int) ? (uint32_t)word.number : word.handle;
}

static inline kt_handle kt_handle_at(const void *array, size_t index)
{
	return kt_mpi.handle_bytes == sizeof(int) ? ((const uint32_t *)array)[index] :
						    ((const kt_handle *)array)[index];
}

#endif
