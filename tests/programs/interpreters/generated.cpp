/* Calls malloc through pieces of generated code, each of which calls its argument. */
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <vector>

extern "C" void __register_frame(void *table);
extern "C" void __deregister_frame(void *table);

using Bytes = std::vector<uint8_t>;
using Thunk = void (*)(void (*callee)(), const void *frame_pointer);

static void *volatile kept;
static size_t size;

static void allocate()
{
	kept = malloc(size);
}

static void *place(const Bytes &bytes)
{
	void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return memcpy(page, bytes.data(), bytes.size());
}

/* One call site, so that a cached stack would match from one call to the next. */
__attribute__((noinline)) static void call(void *code, size_t bytes, const void *frame_pointer)
{
	size = bytes;
	reinterpret_cast<Thunk>(code)(allocate, frame_pointer);
}

/* For push rbp; mov rbp, rsi; call rdi; pop rbp; ret. */
static void *table_for(const void *code)
{
	Bytes table = {
		20,   0,    0,  0,    0,  0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0, /* The CIE. */
		0x0c, 7,    8,  0x90, 1,  0, 0, /* The CFA is rsp + 8, and the return address below
		                                   it. */
		28,   0,    0,  0,    28, 0, 0, 0, 0, 0,   0,   0, 0, 0,    0,  0, 8,
		0,    0,    0,  0,    0,  0, 0, 0, /* FDE */
		0x41, 0x0e, 16, 0x86, 2,  0, 0,    /* After the push: rsp + 16, with rbp saved. */
		0,    0,    0,  0,
	};
	memcpy(&table[32], &code, sizeof(code));
	return place(table);
}

int main()
{
	void *with_frame_pointer = place({ 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 });
	void *without = place({ 0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc3 });
	void *table = table_for(without);
	const void *no_record[] = { nullptr, reinterpret_cast<void *>(0x1234) };
	const void *data_record[] = { nullptr, &size };

	call(with_frame_pointer, 1001, nullptr);
	call(without, 1002, reinterpret_cast<void *>(8));
	call(without, 1003, no_record);
	call(without, 1004, data_record);
	for (size_t step = 0; step < 3; step++) {
		if (step == 1)
			__register_frame(table);
		if (step == 2)
			__deregister_frame(table);
		call(without, 1005 + step, nullptr);
	}
	puts("done");
}
