// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/mounts.h"

#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/array.h"

struct kt_mount {
	dev_t device;
	char *root; /* within the file system; these two lack a last slash */
	char *point;
};

static bool is_escape(const char *text)
{
	return text[0] == '\\' && strspn(text + 1, "01234567") >= 3;
}

static void tidy(char *path)
{
	char *to = path;

	for (const char *from = strcmp(path, "/") ? path : ""; *from; to++) {
		if (is_escape(from)) {
			*to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
}

static void add_line(struct kt_mounts *mounts, const char *line)
{
	struct kt_mount mount = { 0 };
	unsigned int major, minor;

	if (sscanf(line, "%*u %*u %u:%u %ms %ms", &major, &minor, &mount.root, &mount.point) != 4 ||
	    !kt_reserve(mounts->items, mounts->room, mounts->count + 1)) {
		free(mount.root);
		free(mount.point);
		return;
	}
	mount.device = makedev(major, minor);
	tidy(mount.root);
	tidy(mount.point);
	mounts->items[mounts->count++] = mount;
}

static void read_mounts(struct kt_mounts *mounts)
{
	FILE *file = fopen("/proc/self/mountinfo", "re");
	char *line = NULL;
	size_t room = 0;

	if (!file)
		return;
	while (getline(&line, &room, file) > 0)
		add_line(mounts, line);
	free(line);
	fclose(file);
}

static bool lies_below(const char *path, const char *folder)
{
	size_t len = strlen(folder);

	return !strncmp(path, folder, len) && (path[len] == '/' || !path[len]);
}

/* The widest mount is the likeliest to last. */
void kt_mounts_locate(struct kt_mounts *mounts, uint32_t device, const char *inner, char *path,
		      size_t path_bytes)
{
	const struct kt_mount *best = NULL;

	if (!mounts->count)
		read_mounts(mounts);
	for (size_t i = 0; i < mounts->count; i++) {
		const struct kt_mount *mount = &mounts->items[i];

		if (mount->device == device && lies_below(inner, mount->root) &&
		    (!best || strlen(mount->root) < strlen(best->root)))
			best = mount;
	}
	if (best)
		snprintf(path, path_bytes, "%s%s", best->point, inner + strlen(best->root));
	else
		snprintf(path, path_bytes, "%s", inner + (inner[0] == '/'));
}

void kt_mounts_free(struct kt_mounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++) {
		free(mounts->items[i].root);
		free(mounts->items[i].point);
	}
	free(mounts->items);
	*mounts = (struct kt_mounts){ 0 };
}
