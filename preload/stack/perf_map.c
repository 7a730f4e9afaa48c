#include "preload/stack/perf_map.h"

#include "preload/base/lock.h"

/* Guarded by HS_LOCK_MODULES, which also keeps the notes in the order of their lengths. */
static struct hs_perf_map_note noted;

void hs_perf_map_follow(struct hs_lane_writer *lane, bool is_for_each_stack)
{
	char path[sizeof("/tmp/perf-2147483647.map")];
	struct stat status;
	pid_t pid = hs_sys_getpid();
	hs_libc.snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);

	hs_lock(HS_LOCK_MODULES);
	if (hs_sys_stat(path, &status, 0) && (uint64_t)status.st_size != noted.bytes) {
		noted = (struct hs_perf_map_note){ (uint32_t)pid, (uint64_t)status.st_size,
			                           is_for_each_stack };
		hs_lane_note(lane,
		             &(struct hs_note){ .type = HS_NOTE_PERF_MAP, .perf_map = noted });
	}
	hs_unlock(HS_LOCK_MODULES);
}
