#include "preload/base/assert.h"

#include "preload/base/sys.h"

#ifdef HS_DEBUG
void hs_assertion_failed(const char *text)
{
	static const char label[] = "heapscribe: assertion failed: ";
	hs_syscall(SYS_write, STDERR_FILENO, label, sizeof(label) - 1);
	hs_syscall(SYS_write, STDERR_FILENO, text, __builtin_strlen(text));
	hs_syscall(SYS_write, STDERR_FILENO, "\n", 1);
	hs_syscall(SYS_kill, hs_sys_getpid(), SIGKILL);
	__builtin_trap();
}
#endif
