#pragma once

#include <cstdlib>

namespace shapes
{
inline void *keep(void *block)
{
	asm volatile("" : : "r"(block) : "memory");
	return block;
}

template <typename T> struct Box {
	__attribute__((always_inline)) void *fill(int count)
	{
		return keep(calloc(count, sizeof(T)));
	}
};

void *other_unit(int count);
} // namespace shapes
