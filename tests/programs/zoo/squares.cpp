/* Gives a C++ compiler some templates to instantiate. */
#include <cstdio>
#include <map>

int main()
{
	std::map<int, int> counts;
	for (int i = 0; i < 1000; i++)
		counts[i * i % 101]++;
	std::printf("%zu squares\n", counts.size());
}
