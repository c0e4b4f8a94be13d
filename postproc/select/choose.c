// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/select/choose.h"

#include <fnmatch.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/select/listing.h"
#include "postproc/select/task_name.h"

#define INIT_PID 1

struct chooser {
	struct kt_listing listing;
	struct kt_roster *roster;
	const struct kt_selectors *selectors;
	const struct kt_selection *selection;
	const struct kt_term *term; /* the one being judged */
	uint32_t picks[KT_MAX_TERMS]; /* for each id: the process or thread that it means */
};

/* The different processes, or threads, that one reading of an id gives. */
struct holders {
	uint32_t first;
	bool any;
	bool several;
};

#define kt_for_each_member(member, roster)                    \
	for (struct kt_member * (member) = (roster)->members; \
	     (size_t)((member) - (roster)->members) < (roster)->count; (member)++)

static bool is_id(const struct kt_term *term)
{
	return term->selector == KT_SELECT_PID || term->selector == KT_SELECT_TID;
}

/* A thread whose process is unknown stands for it. */
static bool has_host_id(const struct kt_term *term, const struct kt_task *task)
{
	return term->number ==
	       (term->selector == KT_SELECT_PID ? task->pid ?: task->tid : task->tid);
}

static bool has_inner_id(const struct kt_term *term, const struct kt_task *task)
{
	return !term->host_only &&
	       term->number == (term->selector == KT_SELECT_PID ? task->ns_pid : task->ns_tid);
}

/* The kernel keeps 15 bytes of a name. */
static bool has_name(const char *name, const char *wanted)
{
	if (strlen(name) == KT_TASK_NAME_BYTES - 1 && !strncmp(name, wanted, strlen(name)))
		return true;
	return !strcmp(name, wanted) || !fnmatch(wanted, name, 0);
}

/* The cgroup or container that a term of either kind finds @member in. */
static struct kt_piece place_of(const struct kt_roster *roster, const struct kt_term *term,
				const struct kt_member *member)
{
	const char *path = kt_trace_cgroup_path(roster->trace, member->task.cgroup);

	if (!path)
		return (struct kt_piece){ 0 };
	return term->selector == KT_SELECT_CGROUP ? kt_cgroup_within(path, term->text) :
						    kt_container_of(path, term->text);
}

static bool matches(const struct kt_roster *roster, const struct kt_term *term,
		    const struct kt_member *member)
{
	switch (term->selector) {
	case KT_SELECT_PID:
	case KT_SELECT_TID:
		return has_host_id(term, &member->task) || has_inner_id(term, &member->task);
	case KT_SELECT_NAME:
		return has_name(KT_TASK_NAME(roster->trace, &member->task), term->text);
	case KT_SELECT_RANK:
		return kt_rank_of(roster, member) == (int32_t)term->number;
	default:
		return place_of(roster, term, member).len;
	}
}

static uint32_t unit_of(const struct kt_roster *roster, const struct kt_term *term,
			const struct kt_member *member)
{
	return term->selector == KT_SELECT_PID ? member->process : member - roster->members;
}

static const struct chooser *chooser_of(const struct kt_listing *listing)
{
	return container_of(listing, struct chooser, listing);
}

static bool is_there(const struct kt_listing *listing, const struct kt_member *member)
{
	(void)listing;
	return member->last_ns;
}

static bool has_rank(const struct kt_listing *listing, const struct kt_member *member)
{
	return member->last_ns && kt_rank_of(listing->roster, member) != KT_NO_RANK;
}

static bool ever_matches(const struct kt_listing *listing, const struct kt_member *member)
{
	return member->last_ns && matches(listing->roster, chooser_of(listing)->term, member);
}

static bool is_candidate(const struct kt_listing *listing, const struct kt_member *member)
{
	return member->chosen && ever_matches(listing, member);
}

static bool any(struct chooser *chooser,
		bool (*has)(const struct kt_listing *listing, const struct kt_member *member))
{
	kt_for_each_member(member, chooser->roster)
		if (has(&chooser->listing, member))
			return true;
	return false;
}

static void list(struct chooser *chooser,
		 bool (*has)(const struct kt_listing *listing, const struct kt_member *member))
{
	enum kt_selector selector = chooser->term->selector;

	chooser->listing.has = has;
	kt_list_members(&chooser->listing, selector != KT_SELECT_TID && selector != KT_SELECT_NAME);
}

/* Begins a message as kt_say() does, with the term as it was typed. */
static void say_term(const struct kt_term *term)
{
	kt_begin_message();
	fprintf(kt_messages(), "--%s ", kt_selector_name(term->selector));
	if (term->text)
		kt_put_printable(kt_messages(), term->text, strlen(term->text));
	else
		fprintf(kt_messages(), "%s%u", term->host_only ? "host:" : "", term->number);
}

static void list_places(const struct chooser *chooser)
{
	bool containers = chooser->term->selector == KT_SELECT_CONTAINER;
	struct kt_census census = { 0 };

	kt_for_each_member(member, chooser->roster) {
		const char *path =
			kt_trace_cgroup_path(chooser->roster->trace, member->task.cgroup);

		if (path && member->last_ns)
			kt_census_add(&census, containers ?
						       kt_container_of(path, "") :
						       (struct kt_piece){ path, strlen(path) });
	}
	if (census.count)
		fprintf(kt_messages(), "Its %s are:\n", containers ? "containers" : "cgroups");
	else if (containers)
		fputs("None of its cgroups is a container's; try --cgroup or --pid.\n",
		      kt_messages());
	else
		fputs("It has no paths of cgroups; try --pid.\n", kt_messages());
	kt_census_list(&census);
	kt_census_free(&census);
}

static void say_no_match(struct chooser *chooser)
{
	enum kt_selector selector = chooser->term->selector;

	say_term(chooser->term);
	fprintf(kt_messages(), " matches nothing in %s. ",
		kt_trace_info(chooser->roster->trace)->path);
	if (selector == KT_SELECT_CGROUP || selector == KT_SELECT_CONTAINER) {
		list_places(chooser);
	} else if (!any(chooser, is_there)) {
		fputs("It has no threads.\n", kt_messages());
	} else if (selector != KT_SELECT_RANK) {
		fprintf(kt_messages(), "Its %s are:\n",
			selector == KT_SELECT_PID ? "processes" : "threads");
		list(chooser, is_there);
	} else if (any(chooser, has_rank)) {
		fputs("Its ranks are:\n", kt_messages());
		list(chooser, has_rank);
	} else {
		fputs("None of its processes has a rank; use --pid with one of these:\n",
		      kt_messages());
		list(chooser, is_there);
	}
}

/* The end of a path, or the start of an id, may fit several. */
static bool names_one_place(const struct chooser *chooser)
{
	struct kt_census census = { 0 };
	bool one;

	kt_for_each_member(member, chooser->roster)
		if (member->chosen)
			kt_census_add(&census, place_of(chooser->roster, chooser->term, member));
	one = census.count <= 1;
	if (!one) {
		say_term(chooser->term);
		fprintf(kt_messages(), " matches %zu %s:\n", census.count,
			chooser->term->selector == KT_SELECT_CGROUP ?
				"cgroups; give more of the path" :
				"containers; give more of the id");
		kt_census_list(&census);
	}
	kt_census_free(&census);
	return one;
}

static void add_holder(struct holders *holders, uint32_t unit)
{
	holders->several |= holders->any && holders->first != unit;
	holders->first = holders->any ? holders->first : unit;
	holders->any = true;
}

/* A small id in a container is nearly always also that of one of these on the host. */
static bool is_bystander(const struct kt_member *member)
{
	return member->task.flags & KT_TASK_KTHREAD || member->task.pid == INIT_PID ||
	       !member->cpu_ns;
}

/* An id is the host's, unless that is a bystander's and a container has it too. */
static bool pick_holder(struct chooser *chooser, uint32_t *pick)
{
	const struct kt_term *term = chooser->term;
	bool by_process = term->selector == KT_SELECT_PID, host_is_likely = false;
	struct holders host = { 0 }, inner = { 0 };
	const struct holders *meant;

	kt_for_each_member(member, chooser->roster) {
		bool on_host = has_host_id(term, &member->task);

		if (!is_candidate(&chooser->listing, member))
			continue;
		add_holder(on_host ? &host : &inner, unit_of(chooser->roster, term, member));
		host_is_likely |= on_host && !is_bystander(member);
	}
	meant = host_is_likely || !inner.any ? &host : &inner;
	*pick = meant->any ? meant->first : UINT32_MAX;
	if (!meant->several && !(host.any && inner.any))
		return true;
	say_term(term);
	if (meant->several) {
		fprintf(kt_messages(), " matches several %s; narrow it with %s:\n",
			by_process ? "processes" : "threads",
			meant == &host ?
				"--from and --to, or --name" :
				"--container, --cgroup, --rank or --name, or give the host's id as host:N");
	} else {
		fputs(" is taken to mean ", kt_messages());
		kt_put_member(chooser->roster, &chooser->roster->members[*pick], by_process,
			      kt_messages());
		fputs("; for another of these, give its id as host:N:\n", kt_messages());
	}
	list(chooser, is_candidate);
	return !meant->several;
}

/* Keeps the members that have a term of every selector given, and with @picked, its pick. */
static void narrow(struct chooser *chooser, bool picked)
{
	const struct kt_selectors *selectors = chooser->selectors;

	kt_for_each_member(member, chooser->roster) {
		uint64_t given = 0, met = 0;

		for (size_t i = 0; member->chosen && i < selectors->term_count; i++) {
			const struct kt_term *term = &selectors->terms[i];
			uint64_t bit = 1ULL << term->selector % 64;

			given |= bit;
			if (picked && is_id(term) ?
				    unit_of(chooser->roster, term, member) == chooser->picks[i] :
				    matches(chooser->roster, term, member))
				met |= bit;
		}
		member->chosen &= met == given;
	}
}

static bool some_remain(struct chooser *chooser)
{
	if (any(chooser, kt_is_chosen))
		return true;
	kt_say("no thread matches all the selectors at once%s",
	       chooser->selection->has_time ? " in that time" : "");
	for (size_t i = 0; i < chooser->selectors->term_count; i++) {
		chooser->term = &chooser->selectors->terms[i];
		say_term(chooser->term);
		fputs(" alone matches:\n", kt_messages());
		list(chooser, ever_matches);
	}
	return false;
}

bool kt_choose(struct kt_roster *roster, const struct kt_selectors *selectors,
	       const struct kt_selection *selection)
{
	struct chooser chooser = { { roster, NULL }, roster, selectors, selection, NULL, { 0 } };

	for (size_t i = 0; i < selectors->term_count; i++) {
		chooser.term = &selectors->terms[i];
		if (!any(&chooser, ever_matches)) {
			say_no_match(&chooser);
			return false;
		}
	}
	kt_for_each_member(member, roster)
		member->chosen = member->last_ns > selection->from_ns &&
				 member->first_ns < selection->to_ns;
	narrow(&chooser, false);
	for (size_t i = 0; i < selectors->term_count; i++) {
		enum kt_selector selector = selectors->terms[i].selector;

		chooser.term = &selectors->terms[i];
		if (is_id(chooser.term) && !pick_holder(&chooser, &chooser.picks[i]))
			return false;
		if ((selector == KT_SELECT_CGROUP || selector == KT_SELECT_CONTAINER) &&
		    !names_one_place(&chooser))
			return false;
	}
	narrow(&chooser, true);
	return some_remain(&chooser);
}
