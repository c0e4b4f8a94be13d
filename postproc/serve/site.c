// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/serve/site.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <unistd.h>

#include "base/message.h"
#include "base/tempfile.h"

/* viewer/served.ts asks for no more at once. */
#define MOST_TILES 256

static uint64_t offset_of(const struct kt_site *site, size_t tile)
{
	return tile ? site->tile_ends[tile - 1] : 0;
}

/* A tile lies on disk as it is sent. */
static void keep_tile(struct kt_tile_sink *sink, const uint8_t *packed, size_t len)
{
	struct kt_site *site = container_of(sink, struct kt_site, sink);
	uint32_t prefix = htole32(len);

	if (site->error)
		return;
	if (!kt_reserve(site->tile_ends, site->tile_room, site->tile_count + 1) ||
	    !fwrite(&prefix, sizeof(prefix), 1, site->tiles) ||
	    !fwrite(packed, len, 1, site->tiles)) {
		site->error = errno;
		return;
	}
	site->tile_ends[site->tile_count] = offset_of(site, site->tile_count) + sizeof(prefix) +
					    len;
	site->tile_count++;
}

/* The viewer's own policy forbids every request, and a header could only add to that. */
static void put_viewer(FILE *out)
{
	static const char no_sources[] = "default-src 'none';";
	const char *viewer = kt_page_viewer();
	const char *rest = strstr(viewer, no_sources) + strlen(no_sources);

	fprintf(out, "%.*s connect-src 'self';%s", (int)(rest - viewer), viewer, rest);
}

static bool build(struct kt_site *site, struct kt_trace *trace, FILE *page)
{
	put_viewer(page);
	fputs("<script type=\"application/json\" id=\"manifest\" data-served>", page);
	if (kt_page_build(trace, &site->sink, page))
		return false;
	fputs("</script>\n", page);
	errno = site->error;
	if (!site->error && !fflush(site->tiles))
		return true;
	kt_say_tempfile_failed("write");
	return false;
}

bool kt_site_build(struct kt_site *site, struct kt_trace *trace)
{
	bool built, whole;
	FILE *page;

	site->sink.put = keep_tile;
	site->tiles = kt_tempfile();
	if (!site->tiles) {
		kt_say_tempfile_failed("create");
		return false;
	}
	page = open_memstream(&site->page, &site->page_len);
	built = page && build(site, trace, page);
	whole = page && !ferror(page);
	if ((page && fclose(page)) || !whole) {
		kt_say("%s: out of memory while building the page", kt_trace_info(trace)->path);
		return false;
	}
	return built;
}

void kt_site_free(struct kt_site *site)
{
	if (site->tiles)
		fclose(site->tiles);
	free(site->tile_ends);
	free(site->page);
}

/* Returns how many there are, or 0 for a bad list. */
static size_t parse_list(const struct kt_site *site, const char *list, size_t tiles[MOST_TILES])
{
	for (size_t count = 0; count < MOST_TILES && isdigit((unsigned char)*list);) {
		char *end;

		tiles[count] = strtoul(list, &end, 10);
		if (tiles[count++] >= site->tile_count || (*end && *end != ','))
			break;
		if (!*end)
			return count;
		list = end + 1;
	}
	return 0;
}

void *kt_site_read_tiles(const struct kt_site *site, const char *list, size_t *len)
{
	size_t tiles[MOST_TILES], count = parse_list(site, list, tiles), total = 0;
	char *bytes;

	for (size_t i = 0; i < count; i++)
		total += site->tile_ends[tiles[i]] - offset_of(site, tiles[i]);
	errno = ENOENT;
	bytes = total ? malloc(total) : NULL;
	*len = 0;
	for (size_t i = 0; bytes && i < count; i++) {
		uint64_t offset = offset_of(site, tiles[i]);
		size_t wanted = site->tile_ends[tiles[i]] - offset;

		if (pread(fileno(site->tiles), bytes + *len, wanted, (off_t)offset) !=
		    (ssize_t)wanted) {
			free(bytes);
			errno = EIO;
			return NULL;
		}
		*len += wanted;
	}
	return bytes;
}
