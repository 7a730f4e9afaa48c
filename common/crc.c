#include "common/crc.h"

#include <libdeflate.h>

/* Before 1.20, libdeflate multiplies only 16 bytes at a time, which halves its speed. */
#if defined(__x86_64__) && LIBDEFLATE_VERSION_MAJOR == 1 && LIBDEFLATE_VERSION_MINOR < 20

#include <cpuid.h>
#include <immintrin.h>

enum {
	VECTORS = 4,
	STRIDE_BYTES = VECTORS * sizeof(__m256i),
	/* For less, asking a virtual processor what it can do would cost more than it saves. */
	WIDE_FROM_BYTES = 64 * HS_KIB,
	SSE_AND_AVX_STATE = 6,
};

__attribute__((target("xsave"))) static bool ask_for_wide_multiplication(void)
{
	unsigned a, b, c, d;
	return __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE &&
	       (_xgetbv(0) & SSE_AND_AVX_STATE) == SSE_AND_AVX_STATE &&
	       __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2 && c & bit_VPCLMULQDQ;
}

static bool has_wide_multiplication(void)
{
	static _Atomic enum {
		UNKNOWN,
		LACKS,
		HAS
	} answer;
	if (answer == UNKNOWN)
		answer = ask_for_wide_multiplication() ? HAS : LACKS;
	return answer == HAS;
}

/* Folds whole strides into one that has the same remainder, and leaves that to libdeflate. */
__attribute__((target("avx2,vpclmulqdq"))) static uint32_t
continue_wide(uint32_t crc, const __m256i_u *next, size_t strides)
{
	/* x^(1024 - 32) and x^(1024 + 32) modulo the polynomial, reflected and doubled. */
	const __m256i factors =
		_mm256_set_epi64x(0x14a7fe880, 0x1e88ef372, 0x14a7fe880, 0x1e88ef372);
	__m256i folded[VECTORS] = { next[0] ^ _mm256_set_epi64x(0, 0, 0, ~crc), next[1], next[2],
		                    next[3] };

	while (--strides) {
		next += VECTORS;
#pragma GCC unroll 4
		for (int i = 0; i < VECTORS; i++)
			folded[i] = _mm256_clmulepi64_epi128(folded[i], factors, 0x00) ^
			            _mm256_clmulepi64_epi128(folded[i], factors, 0x11) ^ next[i];
	}
	const __m256i rest[VECTORS] = { folded[0], folded[1], folded[2], folded[3] };
	return libdeflate_crc32(UINT32_MAX, rest, sizeof(rest));
}

/* Returns how many bytes it has taken. */
static size_t take_wide(uint32_t *crc, const void *bytes, size_t size)
{
	if (size < WIDE_FROM_BYTES || !has_wide_multiplication())
		return 0;
	*crc = continue_wide(*crc, bytes, size / STRIDE_BYTES);
	return hs_align_down(size, STRIDE_BYTES);
}

#else
#define take_wide(crc, bytes, size) 0
#endif

uint32_t hs_crc32_continue(uint32_t crc, const void *bytes, size_t size)
{
	size_t taken = take_wide(&crc, bytes, size);
	return taken < size ? libdeflate_crc32(crc, (const char *)bytes + taken, size - taken)
	                    : crc;
}
