/* decoder/graph/owners.h: whose memory each address outside the heap's blocks is. */
#pragma once

#include "decoder/base/byte_buffer.h"
#include "decoder/graph/graph.h"

typedef HS_VECTOR(struct hs_byte_buffer) hs_payload_list;

/* Where ranges overlap, the later layer wins. */
enum hs_layer {
	HS_LAYER_AREAS,
	HS_LAYER_NO_ROOTS,
	HS_LAYER_MAPPINGS,
	HS_LAYER_MODULES,
	HS_LAYER_LOADER,
	/* These also win over the heap's blocks, in which a program may have put a stack. */
	HS_LAYER_STACKS,
	HS_LAYER_TLS,
	HS_LAYER_SAVED_REGISTERS,
	HS_LAYER_COUNT,
};

/* Owners of roots of the kind HS_ROOT_OTHER. */
enum {
	HS_SPARE_BYTES = 1,
	HS_ALLOCATORS_OWN = 2,
};

struct hs_owned_range {
	uint64_t start;
	uint64_t end;
	bool is_root;
	enum hs_root_kind kind;
	uint32_t owner;      /* A tid, a module, or a mapping's stack. */
	uint64_t bias;       /* Of a module. */
	bool is_libc;        /* And its malloc is the one in use. */
	struct hs_text name; /* Of the thread, or the area. */
};

typedef HS_VECTOR(struct hs_owned_range) hs_owned_ranges;

struct hs_owners {
	hs_owned_ranges layers[HS_LAYER_COUNT];
	size_t cursors[HS_LAYER_COUNT];
	HS_VECTOR(struct hs_region) registers;
	HS_VECTOR(struct hs_region) unjoined;
	const struct hs_module *allocator; /* NULL if it is libc. */
};

/* Names point into `regions`. False if those are malformed; it must be freed either way. */
bool hs_owners_find(struct hs_owners *owners, const struct hs_replay *replay,
                    const hs_payload_list *regions);
void hs_owners_free(struct hs_owners *owners);

/* The winning range in `lowest` or a later layer, or NULL. Addresses must not fall. */
const struct hs_owned_range *hs_owner_of(struct hs_owners *owners, uint64_t address,
                                         enum hs_layer lowest);

/* Does the program's malloc come from glibc? */
bool hs_uses_glibc_malloc(const struct hs_process_record *process);
