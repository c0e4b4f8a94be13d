// SPDX-License-Identifier: BSD-3-Clause
#include "control/mpi/abi.h"

#include <dlfcn.h>
#include <link.h>

#include "base/array.h"

#define MPICH_VERSION_BYTES 8192
#define MPICH_COMM_NULL 0x04000000
#define MPICH_COMM_WORLD 0x44000000
#define MPICH_COMM_SELF 0x44000001

struct kt_mpi_abi kt_mpi;

struct objects {
	char **paths;
	size_t count;
	size_t room;
};

static int list_object(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
		       void *context)
{
	struct objects *objects = context;

	if (info->dlpi_name[0] && kt_reserve(objects->paths, objects->room, objects->count + 1))
		objects->paths[objects->count++] = strdup(info->dlpi_name);
	return 0;
}

static bool is_ours(const void *address)
{
	Dl_info own, its;

	return dladdr(&kt_mpi, &own) && dladdr(address, &its) && own.dli_fbase == its.dli_fbase;
}

/* The object that has it stays open, since we keep its address. */
static void *find_in(const char *path, const char *name)
{
	void *object = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *found = object ? dlsym(object, name) : NULL;

	if (found && !is_ours(found))
		return found;
	if (object)
		dlclose(object);
	return NULL;
}

/* Python and its like load MPI outside the global scope. */
static void *find_in_any_object(const char *name)
{
	struct objects objects = { 0 };
	void *found = NULL;

	dl_iterate_phdr(list_object, &objects);
	for (size_t i = 0; i < objects.count; i++) {
		found = found ?: find_in(objects.paths[i], name);
		free(objects.paths[i]);
	}
	free(objects.paths);
	return found;
}

void *kt_mpi_find(const char *name)
{
	return dlsym(RTLD_NEXT, name) ?: find_in_any_object(name);
}

/* The program may hold its own copy of a variable, which is then the one in use. */
static kt_handle find_variable(const char *name)
{
	return (kt_handle)(dlsym(RTLD_DEFAULT, name) ?: find_in_any_object(name));
}

bool kt_mpi_find_queries(void)
{
#define FIND(name, ...)                           \
	kt_mpi.name = kt_mpi_find("PMPI_" #name); \
	if (!kt_mpi.name)                         \
		return false;
	KT_MPI_QUERIES(FIND)
	return true;
}

static bool recognise_open_mpi(void)
{
	kt_mpi.handle_bytes = sizeof(void *);
	kt_mpi.world = find_variable("ompi_mpi_comm_world");
	kt_mpi.self = find_variable("ompi_mpi_comm_self");
	kt_mpi.no_communicator = find_variable("ompi_mpi_comm_null");
	kt_mpi.any_source = -1;
	return kt_mpi.world && kt_mpi.self;
}

/* MPICH can also be built for MPI 5's standard ABI, whose handles are others. */
static bool recognise_mpich(void)
{
	static const char *const makers[] = { "MPICH", "MVAPICH", "Intel(R) MPI" };
	static char version[MPICH_VERSION_BYTES];
	bool is_known = false;
	int len, major = -1, minor;
	int (*abi_version)(int *, int *) = kt_mpi_find("PMPI_Abi_get_version");

	if (kt_mpi.Get_library_version(version, &len) ||
	    (abi_version && abi_version(&major, &minor)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(makers); i++)
		is_known |= strstr(version, makers[i]) != NULL;
	kt_mpi.handle_bytes = sizeof(int);
	kt_mpi.world = MPICH_COMM_WORLD;
	kt_mpi.self = MPICH_COMM_SELF;
	kt_mpi.no_communicator = MPICH_COMM_NULL;
	kt_mpi.any_source = -2;
	kt_mpi.ignored_status = 1;
	kt_mpi.source_index = 2;
	return is_known && major < 0;
}

bool kt_mpi_recognise(void)
{
	return recognise_open_mpi() || recognise_mpich();
}
