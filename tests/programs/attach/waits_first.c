/* Linked into a program, this holds it before main until a line comes, so that a test can attach.
 */
#include <unistd.h>

__attribute__((constructor)) static void wait_for_line(void)
{
	char byte;
	if (write(STDOUT_FILENO, "ok\n", 3) != 3 || read(STDIN_FILENO, &byte, 1) != 1)
		_exit(70);
}
