// Much inlining, and each kind of C++ function that is named in its own way.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "shapes.h"

namespace shapes
{
std::map<std::string, std::vector<int>> registry;

namespace
{
struct Hidden {
	__attribute__((always_inline)) void *grow(size_t size)
	{
		return keep(malloc(size));
	}
};
} // namespace

__attribute__((noinline)) void *through_lambda(size_t size)
{
	auto make = [](size_t bytes) __attribute__((always_inline))
	{
		return Hidden().grow(bytes);
	};
	return keep(make(size));
}
} // namespace shapes

int main(int argc, char **argv)
{
	for (int i = 0; i < 10; i++)
		shapes::registry[argv[0] + std::to_string(i)].push_back(argc);
	std::vector<std::string> names;
	for (const auto &entry : shapes::registry)
		names.push_back(entry.first);
	std::sort(names.begin(), names.end(), [](const std::string &a, const std::string &b) {
		return a.substr(1) > b.substr(1);
	});
	shapes::through_lambda(names.size());
	shapes::Box<long>().fill(3);
	return shapes::other_unit(argc) == nullptr;
}
