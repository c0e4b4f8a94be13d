// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/task.h"

#include "base/crew.h"
#include "base/message.h"

/* Change it with any layout, so that different versions refuse each other's bytes. */
#define LAYOUT 0x6b746a02
#define READ_BYTES 4096

enum task_type {
	DIGEST,
	PROBE,
	TASK_TYPES,
};

struct chore {
	struct kt_chore chore;
	struct kt_job_task *task;
};

static void wire_layout(struct kt_wire *wire)
{
	wire->failed |= kt_wire_number(wire, LAYOUT) != LAYOUT;
}

static enum task_type wire_head(struct kt_wire *wire, enum task_type type, char **path)
{
	wire_layout(wire);
	type = kt_wire_below(wire, type, TASK_TYPES);
	kt_wire_text(wire, path);
	wire->failed |= !*path;
	return type;
}

void kt_ask_digest(struct kt_job_task *task, const char *path, const char *step)
{
	wire_head(&task->request, DIGEST, (char **)&path);
	kt_wire_text(&task->request, (char **)&step);
}

void kt_ask_probe(struct kt_job_task *task, const char *path, struct kt_probe *probe)
{
	wire_head(&task->request, PROBE, (char **)&path);
	kt_probe_wire_stretches(&task->request, probe);
}

/* The last line that was said, without the program's name. */
static char *last_message(char *messages)
{
	char *end = messages + strlen(messages), *line;

	if (end > messages)
		end[-1] = '\0';
	line = strrchr(messages, '\n') ?: messages;
	line = strstr(line, ": ");
	return line ? strdup(line + 2) : NULL;
}

static void serve_digest(struct kt_job_task *task, const char *path, char **messages)
{
	struct kt_digest digest = { 0 };
	char *step = NULL;

	kt_wire_text(&task->request, &step);
	if (!task->request.failed)
		kt_digest_make(&digest, path, step);
	if (!digest.is_readable && !fflush(kt_messages())) {
		free(digest.fault);
		digest.fault = last_message(*messages);
	}
	kt_digest_wire(&task->reply, &digest);
	kt_digest_clear(&digest);
	free(step);
}

static void serve_probe(struct kt_job_task *task, const char *path)
{
	struct kt_probe probe = { 0 };

	kt_probe_wire_stretches(&task->request, &probe);
	if (!task->request.failed)
		kt_probe_answer(&probe, path);
	kt_probe_wire_findings(&task->reply, &probe);
	kt_probe_clear(&probe);
}

/* What the readers say goes into the reply, or nowhere: the report names each bad file once. */
static void serve(struct kt_job_task *task)
{
	FILE *before = kt_messages(), *capture;
	char *messages = NULL, *path = NULL;
	enum task_type type;
	size_t bytes;

	task->request.reading = true;
	type = wire_head(&task->request, DIGEST, &path);
	capture = task->request.failed ? NULL : open_memstream(&messages, &bytes);
	if (capture) {
		kt_divert_messages(capture);
		wire_layout(&task->reply);
		if (type == DIGEST)
			serve_digest(task, path, &messages);
		else
			serve_probe(task, path);
		kt_divert_messages(before == stderr ? NULL : before);
		fclose(capture);
	}
	task->reply.failed |= !capture;
	free(messages);
	free(path);
}

bool kt_job_task_serve(FILE *in, FILE *out)
{
	struct kt_job_task task = { 0 };
	struct kt_wire *request = &task.request;
	bool done;

	while (!feof(in) && !ferror(in) &&
	       kt_reserve(request->data, request->room, request->bytes + READ_BYTES))
		request->bytes += fread(request->data + request->bytes, 1, READ_BYTES, in);
	serve(&task);
	done = !request->failed && !task.reply.failed;
	if (request->failed)
		kt_say("standard input holds no task of this version of kutrace; install the same version on every machine");
	else if (!done)
		kt_say("out of memory");
	else
		fwrite(task.reply.data, 1, task.reply.bytes, out);
	kt_wire_clear(request);
	kt_wire_clear(&task.reply);
	return done;
}

static void run_chore(struct kt_chore *chore, unsigned int worker)
{
	(void)worker;
	serve(container_of(chore, struct chore, chore)->task);
}

static bool run_here(struct kt_job_task *tasks, size_t count)
{
	struct chore *chores = calloc(count + 1, sizeof(*chores));
	struct kt_crew *crew = chores ? kt_crew_new(kt_jobs()) : NULL;
	bool done = crew;

	for (size_t i = 0; crew && i < count; i++) {
		chores[i] = (struct chore){ .chore.run = run_chore, .task = &tasks[i] };
		if (!tasks[i].reply.bytes)
			kt_crew_give(crew, &chores[i].chore);
	}
	for (size_t i = 0; crew && i < count; i++) {
		kt_crew_await(crew, &chores[i].chore);
		done &= !tasks[i].reply.failed;
	}
	kt_crew_free(crew);
	free(chores);
	if (!done)
		kt_say("out of memory");
	return done;
}

bool kt_job_tasks_run(struct kt_helper *helper, struct kt_job_task *tasks, size_t count)
{
	if (count && helper->argv && !kt_helper_run(helper, tasks, count))
		return false;
	return run_here(tasks, count);
}

static struct kt_wire *open_reply(struct kt_job_task *task)
{
	task->reply.reading = true;
	wire_layout(&task->reply);
	return &task->reply;
}

static bool close_reply(struct kt_job_task *task)
{
	bool is_whole = !task->reply.failed && task->reply.at == task->reply.bytes;

	if (!is_whole)
		kt_say("cannot take in a file's summary: memory ran out, or a worker has another version of kutrace");
	kt_wire_clear(&task->request);
	kt_wire_clear(&task->reply);
	return is_whole;
}

bool kt_take_digest(struct kt_job_task *task, struct kt_digest *digest)
{
	kt_digest_wire(open_reply(task), digest);
	return close_reply(task);
}

bool kt_take_probe(struct kt_job_task *task, struct kt_probe *probe)
{
	kt_probe_wire_findings(open_reply(task), probe);
	return close_reply(task);
}

void kt_job_tasks_free(struct kt_job_task *tasks, size_t count)
{
	for (size_t i = 0; tasks && i < count; i++) {
		kt_wire_clear(&tasks[i].request);
		kt_wire_clear(&tasks[i].reply);
	}
	free(tasks);
}
