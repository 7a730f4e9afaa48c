// Input for the compiler workloads: deep and varied stacks inside the compiler.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

template <int N> struct Tag {
	int v;
	bool operator<(const Tag &o) const
	{
		return v < o.v;
	}
};

template <int N> int work()
{
	std::map<Tag<N>, std::vector<std::variant<int, std::string, Tag<N>>>> m;
	m[Tag<N>{ N }].emplace_back(std::to_string(N));
	std::vector<Tag<N>> v(N + 2);
	std::sort(v.begin(), v.end());
	std::function<int()> f = [&] { return int(m.size() + v.size()); };
	if constexpr (N > 0)
		return f() + work<N - 1>();
	else
		return f();
}

int main()
{
	return work<1>();
}
