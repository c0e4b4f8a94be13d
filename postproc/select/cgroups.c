// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/select/cgroups.h"

#include "base/array.h"

#define MOUNT "/sys/fs/cgroup"
#define LEAST_ID_DIGITS 12

static bool starts_with_names(const char *path, const char *names, size_t len)
{
	return !strncmp(path, names, len) && (!path[len] || path[len] == '/');
}

struct kt_piece kt_cgroup_within(const char *path, const char *wanted)
{
	bool whole = *wanted == '/';
	size_t len;

	if (starts_with_names(wanted, MOUNT, strlen(MOUNT)))
		wanted += strlen(MOUNT);
	wanted += strspn(wanted, "/");
	for (len = strlen(wanted); len && wanted[len - 1] == '/'; len--)
		;
	if (!len)
		return (struct kt_piece){ "/", 1 };
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		if (starts_with_names(slash + 1, wanted, len))
			return (struct kt_piece){ path, slash + 1 + len - path };
		if (whole)
			break;
	}
	return (struct kt_piece){ 0 };
}

/*
 * With the cgroupfs driver a container's cgroup is its bare id. With systemd's it is
 * RUNTIME-ID.scope, or SLICE:RUNTIME:ID. The runtimes' own helpers (crio-conmon-ID) are no match.
 */
static struct kt_piece id_in(const char *name, size_t len)
{
	static const char *const runtimes[] = { "docker-",  "cri-containerd-", "containerd-",
						"nerdctl-", "crio-",	       "libpod-" };
	const char *end = name + len, *colon = memrchr(name, ':', len);
	size_t digits;

	name = colon ? colon + 1 : name;
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (!strncmp(name, runtimes[i], strlen(runtimes[i])))
			name += strlen(runtimes[i]);
	digits = strspn(name, "0123456789abcdef");
	if (digits < LEAST_ID_DIGITS ||
	    (name + digits != end && !starts_with_names(name + digits, ".scope", strlen(".scope"))))
		return (struct kt_piece){ 0 };
	return (struct kt_piece){ name, digits };
}

struct kt_piece kt_container_of(const char *path, const char *prefix)
{
	struct kt_piece found = { 0 };

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		struct kt_piece id = id_in(slash + 1, strcspn(slash + 1, "/"));

		if (id.len && id.len >= strlen(prefix) &&
		    !strncasecmp(id.text, prefix, strlen(prefix)))
			found = id;
	}
	return found;
}
