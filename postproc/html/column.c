// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/column.h"

#include "base/text.h"

void kt_column_put_line(struct kt_column *column, const char *text, size_t len)
{
	size_t json_len = 0;
	char *json = NULL;
	FILE *stream = open_memstream(&json, &json_len);

	if (stream) {
		kt_put_json_string(stream, text, len);
		fputc('\n', stream);
	}
	if (stream && !fclose(stream) && json &&
	    kt_reserve(column->bytes, column->room, column->len + json_len)) {
		memcpy(column->bytes + column->len, json, json_len);
		column->len += json_len;
	} else {
		column->out_of_memory = true;
	}
	free(json);
}
