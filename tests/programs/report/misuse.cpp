// Each kind of wrong call, once the right ones have been made.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace shop
{
template <typename Key> struct Index {
	std::map<Key, std::vector<int>> rows;

	__attribute__((noinline)) void add(const Key &key)
	{
		rows[key].resize(5000);
	}
};
} // namespace shop

static void *volatile block;

__attribute__((noinline)) static void release_once()
{
	free(block);
}

__attribute__((noinline)) static void release_again()
{
	free(block);
}

int main(int argc, char **argv)
{
	shop::Index<std::string> index;
	index.add("key");
	if (argc == 1)
		return 0;

	if (strcmp(argv[1], "mismatch") == 0) {
		for (int i = 0; i < 3; i++) {
			block = new long;
			release_once();
		}
		block = malloc(SIZE_MAX / 2);
	} else {
		block = malloc(48);
		release_once();
		release_again();
	}
}
