/* An allocator at the start of whose malloc no jump can be put, as a loop leads back there. */
#define malloc plain_malloc
#include "../library/bump_allocator.c" /* NOLINT(bugprone-suspicious-include) */
#undef malloc

__asm__(".pushsection .text\n"
        ".globl malloc\n"
        ".type malloc, %function\n"
        "malloc:\n"
#ifdef __aarch64__
        "1: cbnz xzr, 1b\n"
        "b plain_malloc\n"
#else
        "nop\n"
        "1: xorl %eax, %eax\n"
        "jnz 1b\n"
        "jmp plain_malloc\n"
#endif
        ".size malloc, . - malloc\n"
        ".popsection\n");
