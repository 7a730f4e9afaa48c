// A second unit, so that the offsets into shared sections are not all zero.
#include <vector>

#include "shapes.h"

#define TEN(code) code code code code code code code code code code

// Discarded by --gc-sections. It is so long that, placed at address 0, it would cover real code.
void never_called(int count)
{
	TEN(TEN(TEN(shapes::Box<char>().fill(count);)))
}

void *shapes::other_unit(int count)
{
	static std::vector<void *> boxes;
	for (int i = 0; i < count; i++)
		boxes.push_back(Box<short>().fill(i + 1));
	return boxes.back();
}
