/*
 * preload/hooks/thunks.h: from a trampoline into C.
 *
 * A compiler that can see into a program's own malloc lets its callers keep values in every
 * register that it does not use, and call it with the stack out of alignment. So a thunk preserves
 * all registers but the result. The quick one leaves out the vector registers, for functions that
 * are known to follow the ABI.
 *
 * HS_THUNK defines one. It calls `uint64_t function(frame, registers, entry_number)`, where
 * `registers` are the arguments, and then what the register for the result held. `personality`
 * hears of an exception that passes.
 */
#pragma once

/* clang-format off */
#define HS_THUNK(name, function, personality, saves_vectors)                      \
	__asm__(".pushsection .text\n"                                            \
	        ".balign 16\n"                                                    \
	        ".globl " #name "\n"                                              \
	        ".hidden " #name "\n"                                             \
	        ".type " #name ", %function\n"                                    \
	        #name ":\n"                                                       \
	        ".cfi_startproc\n"                                                \
	        ".cfi_personality 0x1b, " #personality "\n"                       \
	        HS_THUNK_CODE(#function, #saves_vectors)                          \
	        ".cfi_endproc\n"                                                  \
	        ".size " #name ", . - " #name "\n"                                \
	        ".popsection\n")

#ifdef __x86_64__

enum {
	HS_RESULT_REGISTER = 6
};

#define HS_EACH_VECTOR(saves_vectors, instruction)                                \
	".if " saves_vectors "\n"                                                 \
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instruction "\n.endr\n" \
	".endif\n"

/* The trampoline has made the frame, and pushed the entry's number. */
#define HS_THUNK_CODE(function, saves_vectors)                                    \
	".cfi_def_cfa %rbp, 16\n"                                                 \
	".cfi_offset %rbp, -16\n"                                                 \
	"endbr64\n"                                                               \
	"subq $80 + 256 * " saves_vectors ", %rsp\n"                              \
	"andq $-16, %rsp\n"                                                       \
	"movq %rdi, 0(%rsp)\n  movq %rsi, 8(%rsp)\n  movq %rdx, 16(%rsp)\n"       \
	"movq %rcx, 24(%rsp)\n movq %r8, 32(%rsp)\n  movq %r9, 40(%rsp)\n"        \
	"movq %rax, 48(%rsp)\n movq %r10, 56(%rsp)\n movq %r11, 64(%rsp)\n"       \
	HS_EACH_VECTOR(saves_vectors, "movaps %xmm\\n, 80 + 16 * \\n(%rsp)")      \
	"movq %rbp, %rdi\n"                                                       \
	"movq %rsp, %rsi\n"                                                       \
	"movl -8(%rbp), %edx\n"                                                   \
	"call " function "\n"                                                     \
	HS_EACH_VECTOR(saves_vectors, "movaps 80 + 16 * \\n(%rsp), %xmm\\n")      \
	"movq 0(%rsp), %rdi\n  movq 8(%rsp), %rsi\n  movq 16(%rsp), %rdx\n"       \
	"movq 24(%rsp), %rcx\n movq 32(%rsp), %r8\n  movq 40(%rsp), %r9\n"        \
	"movq 56(%rsp), %r10\n movq 64(%rsp), %r11\n"                             \
	"leave\n"                                                                 \
	".cfi_def_cfa %rsp, 8\n"                                                  \
	".cfi_restore %rbp\n"                                                     \
	"ret\n"

#else

enum {
	HS_RESULT_REGISTER = 0
};

#define HS_EACH_VECTOR(saves_vectors, instruction)                                \
	".if " saves_vectors "\n"                                                 \
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"                          \
	"16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"                       \
	instruction " q\\n, [sp, 176 + 16 * \\n]\n.endr\n"                        \
	".endif\n"

/* The entry's number is in w17. At sp lie the registers, and then a struct hs_hook_frame. */
#define HS_THUNK_CODE(function, saves_vectors)                                    \
	"hint 34\n"                                                               \
	"mov x16, sp\n"                                                           \
	"stp x29, x30, [sp, -16]!\n"                                              \
	".cfi_def_cfa_offset 16\n"                                                \
	".cfi_offset x29, -16\n"                                                  \
	".cfi_offset x30, -8\n"                                                   \
	"sub sp, sp, 176 + 512 * " saves_vectors "\n"                             \
	".cfi_adjust_cfa_offset 176 + 512 * " saves_vectors "\n"                  \
	"stp x29, x30, [sp, 144]\n"                                               \
	"str x16, [sp, 160]\n"                                                    \
	"sub x29, x16, 16\n"                                                      \
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"                         \
	"str x\\n, [sp, 8 * \\n]\n.endr\n"                                        \
	"str x18, [sp, 128]\n"                                                    \
	HS_EACH_VECTOR(saves_vectors, "str")                                      \
	"add x0, sp, 144\n"                                                       \
	"mov x1, sp\n"                                                            \
	"mov w2, w17\n"                                                           \
	"bl " function "\n"                                                       \
	HS_EACH_VECTOR(saves_vectors, "ldr")                                      \
	".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"                           \
	"ldr x\\n, [sp, 8 * \\n]\n.endr\n"                                        \
	"ldr x18, [sp, 128]\n"                                                    \
	"mov sp, x29\n"                                                           \
	".cfi_def_cfa_offset 16\n"                                                \
	"ldp x29, x30, [sp], 16\n"                                                \
	".cfi_def_cfa_offset 0\n"                                                 \
	".cfi_restore x29\n"                                                      \
	".cfi_restore x30\n"                                                      \
	"ret\n"

#endif
/* clang-format on */
