/* Stacks that are small, foreign or described wrongly. A walk over them must not fault. */
#include <alloca.h>
#include <limits.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "guest.h"

#define PAGE ((size_t)getpagesize())
#define FIBER_STACK_BYTES PAGE

ALLOCATING_FUNCTION(on_odd_stack)

static void allocate(void)
{
	on_odd_stack(MANY / 100);
}

static void repeat(void (*function)(void))
{
	for (int i = 0; i < 100; i++)
		function();
}

static void *use_some_of_the_stack(void *unused)
{
	memset(alloca(2048), 0, 2048);
	repeat(allocate);
	return unused;
}

static void smallest_thread_stack(void)
{
	join_thread(start_thread(use_some_of_the_stack, NULL, PTHREAD_STACK_MIN));
}

static ucontext_t scheduler, fiber;

static void fiber_main(void)
{
	for (;;) {
		on_odd_stack(MANY / 1000);
		CHECK(swapcontext(&fiber, &scheduler) == 0);
	}
}

/* Each stack lies between pages that cannot be read, and is unmapped after use. */
static void run_one_fiber(void)
{
	size_t size = FIBER_STACK_BYTES + 2 * PAGE;
	char *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mprotect(memory + PAGE, FIBER_STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
	CHECK(getcontext(&fiber) == 0);
	fiber.uc_stack = (stack_t){ .ss_sp = memory + PAGE, .ss_size = FIBER_STACK_BYTES };
	makecontext(&fiber, fiber_main, 0);
	for (int i = 0; i < 10; i++)
		CHECK(swapcontext(&scheduler, &fiber) == 0);
	CHECK(munmap(memory, size) == 0);
}

static void fibers(void)
{
	repeat(run_one_fiber);
}

static void *run_fibers(void *unused)
{
	fibers();
	return unused;
}

static void fibers_in_a_new_thread(void)
{
	join_thread(start_thread(run_fibers, NULL, 0));
}

#ifdef __x86_64__
/* push %rbp; mov $8, %ebp; call *%rdi; pop %rbp; ret */
static const unsigned char code[] = { 0x55, 0xbd, 8, 0, 0, 0, 0xff, 0xd7, 0x5d, 0xc3 };
#define FP "%rbp"
#define SPOIL_FP "mov $0x1000, %ebp\n"
#define ENTER "push %rbp\n"
#define CALL_AND_LEAVE "call *%rdi\npop %rbp\nret\n"
#else
/* stp x29, x30, [sp, -16]!; mov x29, 8; blr x0; ldp x29, x30, [sp], 16; ret */
static const unsigned code[] = { 0xa9bf7bfd, 0xd280011d, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#define FP "x29"
#define SPOIL_FP "mov x29, 0x1000\n"
#define ENTER "stp x29, x30, [sp, -16]!\n.cfi_offset x30, -8\n"
#define CALL_AND_LEAVE "blr x0\nldp x29, x30, [sp], 16\nret\n"
#endif

static void generated_code(void)
{
	void *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(memory, code, sizeof code);
	__builtin___clear_cache(memory, (char *)memory + sizeof code);
	CHECK(mprotect(memory, PAGE, PROT_READ | PROT_EXEC) == 0);
	for (int i = 0; i < 2; i++)
		((void (*)(void (*)(void)))memory)(allocate);
}

/* Defines a scenario that calls allocate() through a frame which `lie` describes. */
#define LYING_FRAME(name, lie)                                                                     \
	__asm__(".text\n.balign 4\n.type call_" #name ", @function\ncall_" #name ":\n"             \
	        ".cfi_startproc\n" ENTER lie "\n" CALL_AND_LEAVE ".cfi_endproc\n.size call_" #name \
	        ", . - call_" #name "\n");                                                         \
	void call_##name(void (*function)(void));                                                  \
	static void name(void)                                                                     \
	{                                                                                          \
		for (int i = 0; i < 2; i++)                                                        \
			call_##name(allocate);                                                     \
	}

LYING_FRAME(frame_beyond_the_stack, ".cfi_def_cfa_offset 0x7000000")
LYING_FRAME(frame_of_no_size, ".cfi_def_cfa_offset 0")
LYING_FRAME(frame_misaligned, ".cfi_def_cfa_offset 13")
LYING_FRAME(wild_frame_pointer, SPOIL_FP ".cfi_def_cfa " FP ", 16")
LYING_FRAME(frame_pointer_saved_far_away, ".cfi_def_cfa_offset 16\n.cfi_offset " FP ", -0x7000000")
/* DW_CFA_def_cfa_expression: DW_OP_lit8, DW_OP_deref. */
LYING_FRAME(wild_expression, ".cfi_escape 0x0f, 2, 0x38, 0x06")
LYING_FRAME(false_signal_frame, ".cfi_signal_frame\n.cfi_def_cfa_offset 0")

SCENARIO_MAIN(SCENARIO(smallest_thread_stack), SCENARIO(fibers), SCENARIO(fibers_in_a_new_thread),
              SCENARIO(generated_code), SCENARIO(frame_beyond_the_stack),
              SCENARIO(frame_of_no_size), SCENARIO(frame_misaligned), SCENARIO(wild_frame_pointer),
              SCENARIO(frame_pointer_saved_far_away), SCENARIO(wild_expression),
              SCENARIO(false_signal_frame))
