#include "preload/process/next.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "preload/base/aside.h"
#include "preload/modules/loader.h"

struct hs_next hs_next;
struct hs_allocator hs_allocator;

static bool is_ours(const void *address)
{
	return hs_range_holds(hs_allocator.own_range, (uintptr_t)address);
}

void *hs_definition_ahead(const char *name)
{
	void *first = dlsym(RTLD_DEFAULT, name);
	if (!first || is_ours(first))
		return NULL;

	/* An executable that takes a function's address may stand in for it with a mere stub. */
	Dl_info info;
	const ElfW(Sym) *symbol = NULL;
	if (dladdr1(first, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
	    symbol->st_shndx == SHN_UNDEF)
		return NULL;
	return first;
}

void hs_next_resolve(void)
{
#define RESOLVE(name) hs_next.name = dlsym(RTLD_NEXT, #name);
	HS_NEXT_FUNCTIONS(RESOLVE)

	hs_allocator.own_range = hs_loader_module_at((uintptr_t)&hs_next).range;
	struct hs_loaded behind = hs_loader_module_at((uintptr_t)hs_next.malloc);
	if (!hs_range_holds(behind.range, (uintptr_t)gnu_get_libc_version()))
		hs_allocator.range = behind.range;

	void *ahead = hs_definition_ahead("malloc");
	hs_allocator.is_ahead = ahead;
	hs_allocator.path = ahead ? hs_loader_module_at((uintptr_t)ahead).name : behind.name;
}

/* The module stays loaded for good if it has the name, as the result may be kept. */
static void *find_in_scope_of(const char *module, const char *name)
{
	void *handle = *module ? dlopen(module, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *found = handle ? dlsym(handle, name) : NULL;
	if (found && !is_ours(found))
		return found;
	if (handle)
		hs_next.dlclose(handle);
	return NULL;
}

struct lookup {
	const char *name;
	const void *caller;
	struct hs_definition found;
};

static void look_up(void *argument)
{
	struct lookup *lookup = argument;
	void *found = dlsym(RTLD_NEXT, lookup->name);

	if (!found)
		found = find_in_scope_of(hs_loader_module_at((uintptr_t)lookup->caller).name,
		                         lookup->name);
	/* After a tail call, the caller is not the module that wanted the name. */
	const char *module;
	for (size_t i = 0; !found && (module = hs_loader_module_name(i)); i++)
		found = find_in_scope_of(module, lookup->name);

	lookup->found =
		(struct hs_definition){ found, hs_loader_module_at((uintptr_t)found).range };
	/* A failed lookup must not be what the program's next dlerror() tells it. */
	dlerror();
}

struct hs_definition hs_definition_for(const char *name, const void *caller)
{
	struct lookup lookup = { .name = name, .caller = caller };
	hs_aside(NULL, look_up, &lookup);
	return lookup.found;
}
