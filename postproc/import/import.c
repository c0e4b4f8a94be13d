// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/import.h"

#include "base/tempfile.h"
#include "postproc/import/pytorch.h"
#include "postproc/import/scanner.h"

bool kt_looks_importable(const void *head, size_t bytes)
{
	return kt_looks_gzipped(head, bytes) || kt_looks_like_json(head, bytes);
}

bool kt_import(struct kt_import *import)
{
	bool made;

	import->out = kt_tempfile();
	if (!import->out) {
		kt_say_tempfile_failed("create");
		return false;
	}
	made = kt_import_pytorch(import) && kt_tempfile_stand_in(import->out, import->fd);
	fclose(import->out);
	return made;
}
