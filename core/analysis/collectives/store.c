/* One description of a part's fields serves both to write it and to read it. */
#include "analysis/collectives/store.h"

#define MOST_COLLECTIVES (UINT64_C(1) << 40)

/* One of the two is set. */
struct channel {
	byte_vec *out;
	struct stored *in;
};

static void pass_number(const struct channel *channel, uint64_t *number)
{
	if (channel->out)
		store_number(channel->out, *number);
	else
		*number = stored_number(channel->in);
}

/* For the narrower types. */
static int64_t pass_small(const struct channel *channel, int64_t number)
{
	if (channel->out)
		store_signed(channel->out, number);
	return channel->out ? number : stored_time(channel->in);
}

static void pass_time(const struct channel *channel, int64_t *ns)
{
	*ns = pass_small(channel, *ns);
}

static void pass_text(const struct channel *channel, const char **text, bool required)
{
	if (channel->out)
		store_text(channel->out, *text);
	else
		*text = required ? stored_name(channel->in) : stored_text(channel->in);
}

static size_t pass_count(const struct channel *channel, size_t count)
{
	if (channel->out)
		store_number(channel->out, count);
	return channel->out ? count : stored_count(channel->in);
}

static bool goes_on(const struct channel *channel)
{
	return channel->out || !channel->in->failed;
}

static void pass_site(const struct channel *channel, struct gpuprof_location *site)
{
	site->flags = (uint32_t)pass_small(channel, site->flags);
	site->line = (uint32_t)pass_small(channel, site->line);
	pass_text(channel, &site->function, false);
	pass_text(channel, &site->file, false);
	pass_text(channel, &site->text, false);
	pass_text(channel, &site->module, false);
	pass_number(channel, &site->offset);
}

static void pass_doing(const struct channel *channel, struct doing *doing)
{
	doing->kind = (uint32_t)pass_small(channel, doing->kind);
	pass_text(channel, &doing->name, false);
	pass_site(channel, &doing->site);
	pass_time(channel, &doing->ns);
}

static void pass_series(const struct channel *channel, struct series *series)
{
	const size_t visits = pass_count(channel, series->visits.count);

	pass_text(channel, &series->operation, true);
	pass_text(channel, &series->communicator, false);
	pass_text(channel, &series->algorithm, false);
	series->numbered = pass_small(channel, series->numbered);
	series->level = (uint32_t)pass_small(channel, series->level);
	pass_number(channel, &series->ranks);
	pass_number(channel, &series->count);
	pass_number(channel, &series->timed);
	pass_number(channel, &series->sized);
	pass_number(channel, &series->bytes);
	pass_number(channel, &series->entered);
	pass_time(channel, &series->total_ns);
	pass_time(channel, &series->exposed_ns);
	pass_site(channel, &series->site);
	for (size_t i = 0; i < visits && goes_on(channel); i++) {
		struct visit *visit = vec_slot(&series->visits, i);

		pass_number(channel, &visit->sequence);
		pass_time(channel, &visit->start_ns);
		pass_time(channel, &visit->duration_ns);
		pass_time(channel, &visit->exposed_ns);
	}
}

static void pass_stuck(const struct channel *channel, struct stuck *stuck)
{
	pass_text(channel, &stuck->operation, false);
	pass_text(channel, &stuck->communicator, false);
	pass_number(channel, &stuck->sequence);
	pass_time(channel, &stuck->start_ns);
	pass_time(channel, &stuck->duration_ns);
	pass_time(channel, &stuck->longest_ns);
	pass_site(channel, &stuck->site);
}

static void pass_part(const struct channel *channel, struct part *part)
{
	const size_t series = pass_count(channel, part->series.count);
	const size_t doings = pass_count(channel, part->doings.count);
	int64_t *const times[] = {&part->first_ns,	  &part->last_ns,	  &part->end_ns,
				  &part->work_ns,	  &part->bare_compute_ns, &part->busy_ns,
				  &part->longest_start_ns};

	part->rank = (int32_t)pass_small(channel, part->rank);
	part->pid = (int32_t)pass_small(channel, part->pid);
	pass_text(channel, &part->host, true);
	pass_text(channel, &part->device_key, false);
	pass_text(channel, &part->device_name, false);
	for (size_t i = 0; i < LENGTH(times); i++)
		pass_time(channel, times[i]);
	pass_stuck(channel, &part->stuck);
	pass_doing(channel, &part->longest);
	pass_doing(channel, &part->whereabouts);
	for (size_t i = 0; i < series && goes_on(channel); i++)
		pass_series(channel, vec_slot(&part->series, i));
	for (size_t i = 0; i < doings && goes_on(channel); i++)
		pass_doing(channel, vec_slot(&part->doings, i));
}

void parts_store(byte_vec *out, const part_vec *parts)
{
	store_number(out, parts->count);
	vec_each (part, parts)
		pass_part(&(struct channel){.out = out}, part);
}

void parts_load(struct stored *in, part_vec *parts, const char *clock, int64_t shift_ns)
{
	for (size_t count = stored_count(in); count && !in->failed; count--) {
		struct part *part = vec_add(parts);

		*part = (struct part){.clock = clock};
		pass_part(&(struct channel){.in = in}, part);
		part_shift(part, shift_ns);
		vec_each (series, &part->series)
			in->failed |=
				series->count >= MOST_COLLECTIVES || series->timed > series->count;
		vec_each (doing, &part->doings)
			in->failed |= !doing->name;
	}
}
