// SPDX-License-Identifier: BSD-3-Clause
/* The tables as a database. SQLite needs a file that it can seek in, so it is made in $TMPDIR. */
#include "postproc/export/tables.h"

#ifdef KT_HAVE_SQLITE

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/message.h"
#include "base/tempfile.h"
#include "base/text.h"

#define SCHEMA_VERSION "1"
#define ESCAPE_BYTES (sizeof("\\xff") - 1)

struct database {
	struct kt_row_sink sink;
	sqlite3 *db;
	sqlite3_stmt *inserts[KT_MOST_TABLES];
	int error; /* the first */
};

static bool check(struct database *database, int result)
{
	if (!database->error && result != SQLITE_OK && result != SQLITE_DONE)
		database->error = result;
	return !database->error;
}

static bool execute(struct database *database, const char *sql)
{
	return check(database, sqlite3_exec(database->db, sql, NULL, NULL, NULL));
}

static bool add_table(struct database *database, const struct kt_table_schema *table)
{
	sqlite3_str *create = sqlite3_str_new(NULL), *insert = sqlite3_str_new(NULL);

	sqlite3_str_appendf(create, "CREATE TABLE %s ( -- %s", table->name, table->summary);
	sqlite3_str_appendf(insert, "INSERT INTO %s VALUES (", table->name);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct kt_table_column *column = &table->columns[i];
		const char *end = i + 1 < table->column_count ? "," : ")";

		sqlite3_str_appendf(create, "\n  %s %s%s", column->name,
				    column->is_text ? "TEXT" : "INTEGER", end);
		sqlite3_str_appendf(insert, "?%s", end);
	}
	if (check(database, sqlite3_str_errcode(create) ?: sqlite3_str_errcode(insert)) &&
	    execute(database, sqlite3_str_value(create)))
		check(database,
		      sqlite3_prepare_v2(database->db, sqlite3_str_value(insert), -1,
					 &database->inserts[kt_table_index(table)], NULL));
	sqlite3_free(sqlite3_str_finish(create));
	sqlite3_free(sqlite3_str_finish(insert));
	return !database->error;
}

static bool is_ascii(const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (!text[i] || text[i] & 0x80)
			return false;
	return true;
}

/* Its users expect UTF-8, and its functions stop at a NUL. */
static int bind_text(sqlite3_stmt *insert, int place, const char *text, size_t len)
{
	char *escaped, *next;
	size_t bytes;

	if (is_ascii(text, len))
		return sqlite3_bind_text(insert, place, text, (int)len, SQLITE_STATIC);
	next = escaped = malloc(ESCAPE_BYTES * len + 1);
	if (!escaped)
		return SQLITE_NOMEM;
	for (; len; text += bytes, len -= bytes) {
		bytes = *text ? kt_utf8_length(text, len) : 0;
		if (bytes) {
			next = mempcpy(next, text, bytes);
		} else {
			next += sprintf(next, "\\x%02x", (unsigned char)*text);
			bytes = 1;
		}
	}
	return sqlite3_bind_text(insert, place, escaped, (int)(next - escaped), free);
}

static void put_row(struct kt_row_sink *sink, const struct kt_table_schema *table,
		    const struct kt_cell *cells)
{
	struct database *database = container_of(sink, struct database, sink);
	sqlite3_stmt *insert = database->inserts[kt_table_index(table)];

	if (database->error)
		return;
	for (int i = 0; i < (int)table->column_count; i++) {
		if (cells[i].number == KT_NO_VALUE)
			sqlite3_bind_null(insert, i + 1);
		else if (table->columns[i].is_text)
			check(database, bind_text(insert, i + 1, cells[i].text, cells[i].number));
		else
			sqlite3_bind_int64(insert, i + 1, cells[i].number);
	}
	check(database, sqlite3_step(insert));
	sqlite3_reset(insert);
}

/* Returns a descriptor of the database, or -1 having said why. With no name, it is never left behind. */
static int create(struct database *database)
{
	char *path = NULL;
	int fd = -1;

	if (asprintf(&path, "%s/kutrace-XXXXXX", kt_temp_directory()) >= 0)
		fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0) {
		kt_say_tempfile_failed("create");
	} else {
		if (check(database,
			  sqlite3_open_v2(path, &database->db,
					  SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)))
			execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
					  "PRAGMA user_version = " SCHEMA_VERSION "; BEGIN");
		unlink(path);
	}
	free(path);
	return fd;
}

static bool fill(struct database *database, const struct kt_export *export)
{
	for (const struct kt_table_schema *const *table = kt_tables; *table; table++)
		if (!database->error && export->tables & kt_table_bit(*table))
			add_table(database, *table);
	if (!database->error && !kt_tables_play(export, &database->sink))
		return false;
	if (!database->error && execute(database, "COMMIT"))
		return true;
	kt_say("cannot make the database in %s: %s; set TMPDIR to a folder with more room, or export less",
	       kt_temp_directory(), sqlite3_errstr(database->error));
	return false;
}

static bool copy(int fd, FILE *out)
{
	char buffer[1 << 16];
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof(buffer)))) > 0 && !ferror(out))
		fwrite(buffer, 1, got, out);
	if (got < 0)
		kt_say_tempfile_failed("read");
	return got >= 0;
}

bool kt_export_sqlite(const struct kt_export *export)
{
	struct database database = { .sink.row = put_row };
	int fd = create(&database);
	bool ok = fd >= 0 && fill(&database, export);

	for (size_t i = 0; i < ARRAY_SIZE(database.inserts); i++)
		sqlite3_finalize(database.inserts[i]);
	sqlite3_close(database.db);
	ok = ok && copy(fd, export->out);
	if (fd >= 0)
		close(fd);
	return ok;
}

#endif
