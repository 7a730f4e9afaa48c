/* Loses 511 bytes, each bit of that in another way. */
#include <cstdlib>
#include <cstring>
extern "C" void lib_leak();
void *volatile sink;
struct Node {
	Node *next;
};
Node *first()
{
	return (Node *)calloc(1, 16);
}
Node *second()
{
	return (Node *)calloc(1, 32);
}
Node *outer()
{
	return (Node *)calloc(1, 64);
}
Node *middle()
{
	return (Node *)calloc(1, 128);
}
Node *leaf()
{
	return (Node *)calloc(1, 256);
}
void work(const char *text)
{
	lib_leak();
	sink = new char[2];
	sink = strdup(text);
	sink = 0;
	sink = realloc(sink, 8);
	sink = 0;
	Node *a = first();
	a->next = second();
	a->next->next = a;
	a = outer();
	a->next = middle();
	a->next->next = leaf();
}
void scrub()
{
	volatile char b[8192];
	for (auto &c : b)
		c = 0;
}
int main()
{
	work("abc");
	scrub();
}
