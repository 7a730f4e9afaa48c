// A second unit, so that the offsets into shared sections are not all zero.
#include <vector>

#include "shapes.h"

void *shapes::other_unit(int count)
{
	static std::vector<void *> boxes;
	for (int i = 0; i < count; i++)
		boxes.push_back(Box<short>().fill(i + 1));
	return boxes.back();
}
