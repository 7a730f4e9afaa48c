/* no leak anywhere; runs one child through fork+exec */
#include <sys/wait.h>
#include <unistd.h>
int main(void)
{
	if (!fork()) {
		execl("/bin/true", "true", (char *)0);
		_exit(1);
	}
	wait(0);
}
