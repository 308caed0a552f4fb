/* Puts a profile of the host into words. */
#include "analysis/findings/wording.h"

#include "host/places.h"
#include "host/units.h"

const char *wording_activity(const struct judge *judge, const struct host_profile *profile)
{
	const struct gpuprof_location *site =
		profile->workers ? profile->workers_site : profile->inside;
	const bool vague = profile->state && strcmp(profile->state, GPUPROF_SAMPLE_UNKNOWN) == 0;

	if (!profile->state || (vague && !site))
		return "";

	char *title = site ? location_title(site) : NULL, *text = NULL;

	if (profile->workers == 1)
		text = xprintf(" Its worker spends %.0f%% in %s.", 100 * profile->workers_share,
			       title);
	else if (profile->workers)
		text = xprintf(" Its %s workers spend %.0f%% in %s.",
			       figure_count(profile->workers).text, 100 * profile->workers_share,
			       title);
	else if (vague)
		text = xprintf(" The host is in %s.", title);
	else
		text = xprintf(" The host is %s%s%s.", profile->state, title ? " in " : "",
			       title ? title : "");
	free(title);
	return findings_keep(judge->analysis, text);
}

struct gpuprof_finding wording_finding(const struct judge *judge, const char *id,
				       const struct host_profile *profile)
{
	const struct node *call = profile->longest;

	return (struct gpuprof_finding){
		.id = id,
		.name = call ? call->label->name : NULL,
		.start_ns = call ? gap_of(call).from_ns : 0,
		.duration_ns = call ? call->end_ns - gap_of(call).from_ns : 0,
		.device = judge->model->iterations->device->name,
		.stack = profile->stack,
	};
}
