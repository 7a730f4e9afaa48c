// All twenty replaceable operators, and what they do when memory runs out.
#include <cstdint>
#include <initializer_list>
#include <new>

#include "guest.h"

constexpr std::align_val_t wide{ 256 };
static volatile size_t too_large = PTRDIFF_MAX / 2 & ~4095L;

#define PAIR(name, allocate, release, alignment)                                      \
	NOINLINE void name()                                                          \
	{                                                                             \
		void *block = allocate;                                               \
		CHECK(block &&reinterpret_cast<uintptr_t>(block) % (alignment) == 0); \
		release;                                                              \
	}

// clang-format off
PAIR(plain, operator new(100), operator delete(block), 16)
PAIR(sized, operator new(100), operator delete(block, 100), 16)
PAIR(no_throw, operator new(100, std::nothrow), operator delete(block, std::nothrow), 16)
PAIR(aligned, operator new(100, wide), operator delete(block, wide), 256)
PAIR(aligned_sized, operator new(100, wide), operator delete(block, 100, wide), 256)
PAIR(aligned_no_throw, operator new(100, wide, std::nothrow),
     operator delete(block, wide, std::nothrow), 256)
PAIR(array_plain, operator new[](100), operator delete[](block), 16)
PAIR(array_sized, operator new[](100), operator delete[](block, 100), 16)
PAIR(array_no_throw, operator new[](100, std::nothrow), operator delete[](block, std::nothrow), 16)
PAIR(array_aligned, operator new[](100, wide), operator delete[](block, wide), 256)
PAIR(array_aligned_sized, operator new[](100, wide), operator delete[](block, 100, wide), 256)
PAIR(array_aligned_no_throw, operator new[](100, wide, std::nothrow),
     operator delete[](block, wide, std::nothrow), 256)
// clang-format on

extern "C" void every_operator()
{
	for (auto use : { plain, sized, no_throw, aligned, aligned_sized, aligned_no_throw,
	                  array_plain, array_sized, array_no_throw, array_aligned,
	                  array_aligned_sized, array_aligned_no_throw })
		use();
}

ALLOCATING_FUNCTION(in_new_handler)
ALLOCATING_FUNCTION(after_failure)

static int handler_calls;

static void give_up_on_third_call()
{
	in_new_handler(1);
	if (++handler_calls % 3 == 0)
		std::set_new_handler(nullptr);
}

static void throwing_handler()
{
	handler_calls++;
	throw std::bad_alloc();
}

template <typename Allocate> static void attempt(std::new_handler handler, Allocate allocate)
{
	std::set_new_handler(handler);
	try {
		printf("%p", allocate());
	} catch (const std::bad_alloc &) {
		printf("bad_alloc");
	}
	printf(" after %d calls of the handler\n", handler_calls);
	after_failure(1);
}

extern "C" void out_of_memory()
{
	for (std::new_handler handler :
	     { std::new_handler(), give_up_on_third_call, throwing_handler }) {
		attempt(handler, [] { return operator new(too_large); });
		attempt(handler, [] { return operator new[](too_large, wide); });
		attempt(handler, [] { return operator new(too_large, std::nothrow); });
		attempt(handler, [] { return operator new[](too_large, wide, std::nothrow); });
	}
}

SCENARIO_MAIN(SCENARIO(every_operator), SCENARIO(out_of_memory))
