#include "decoder/analysis/profile.h"

void hs_profile_take(struct hs_profile *profile, const struct hs_sites *sites,
                     struct hs_filter *filter)
{
	const struct hs_replay *replay = filter->names->replay;
	hs_auto_sites struct hs_sites copy = {
		.kind = sites->kind,
		.uses_own_peak = sites->uses_own_peak,
		.own_peak = sites->own_peak,
	};
	hs_vector_for_each(site, &sites->list)
		hs_vector_push(&copy.list, *site);
	hs_sites_finish(&copy, filter);

	*profile = (struct hs_profile){
		.path = replay->path,
		.total = copy.total,
		.is_sampled = replay->process->sample_bytes != 0,
		.names = filter->names,
	};
	hs_vector_for_each(site, &copy.list)
		hs_vector_push(&profile->sites, { site->figures, site->stack,
		                                  hs_frames_of(filter->names, site->stack) });
}

bool hs_profile_next_frame(const struct hs_profile *profile, struct hs_frame_cursor *cursor,
                           struct hs_frame *frame)
{
	if (!profile->is_saved)
		return hs_frame_next(profile->names, cursor, frame);

	uint32_t id = profile->saved.frame_ids.items[cursor->stack + cursor->index];
	if (!id)
		return false;
	*frame = profile->saved.frames.items[id - 1];
	cursor->index++;
	return true;
}

void hs_profile_free(struct hs_profile *profile)
{
	hs_vector_free(&profile->sites);
	hs_string_pool_free(&profile->saved.strings);
	hs_vector_free(&profile->saved.frames);
	hs_vector_free(&profile->saved.frame_ids);
}
