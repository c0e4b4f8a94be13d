// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/import.h"

#include "base/tempfile.h"
#include "postproc/classic/raw.h"
#include "postproc/import/foreign.h"
#include "postproc/import/pytorch.h"
#include "postproc/import/scanner.h"
#include "postproc/spans/sniff.h"

typedef bool importer(struct kt_import *import);

/* For bytes that are not packed. */
static importer *importer_of(const void *head, size_t bytes)
{
	if (kt_looks_raw(head, bytes))
		return kt_import_raw;
	if (kt_spans_sniff(head, bytes) != KT_SPANS_NONE)
		return kt_import_spans;
	return kt_looks_like_json(head, bytes) ? kt_import_pytorch : NULL;
}

bool kt_looks_importable(const void *head, size_t bytes)
{
	return kt_looks_gzipped(head, bytes) || importer_of(head, bytes);
}

/* The head alone is unpacked to tell, so the file stays as it was. NULL, having said why. */
static importer *choose(const struct kt_import *import)
{
	struct kt_source *source;
	importer *chosen;
	const void *head;
	size_t bytes;

	if (!kt_looks_gzipped(import->head, import->head_bytes))
		return importer_of(import->head, import->head_bytes);
	source = kt_source_open(import->path, -1, import->head, import->head_bytes);
	if (!source)
		return NULL;
	head = kt_source_peek(source, &bytes);
	chosen = importer_of(head, bytes) ?: kt_import_pytorch;
	kt_source_close(source);
	return chosen;
}

bool kt_import(struct kt_import *import)
{
	importer *transcribe = choose(import);
	bool made;

	if (!transcribe)
		return false;
	import->out = kt_tempfile();
	if (!import->out) {
		kt_say_tempfile_failed("create");
		return false;
	}
	made = transcribe(import) && kt_tempfile_stand_in(import->out, import->fd);
	fclose(import->out);
	return made;
}
