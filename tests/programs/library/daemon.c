/* daemon STEP...: does what daemons do at their start, then allocates, and checks its own file. */
#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "guest.h"

enum {
	NOBODY = 65534,
	DESCRIPTOR_LIMIT = 1024 /* The test sets it, so every descriptor is below. */
};

ALLOCATING_FUNCTION(before_steps)
ALLOCATING_FUNCTION(after_steps)

static int own_file;

static void *allocate_in_thread(void *unused)
{
	after_steps(MANY);
	return unused;
}

static void take_step(const char *step)
{
	int first = own_file + 1;
	if (strcmp(step, "close") == 0) {
		for (int fd = first; fd < DESCRIPTOR_LIMIT; fd++)
			close(fd);
	} else if (strcmp(step, "closefrom") == 0) {
		closefrom(first);
	} else if (strcmp(step, "close_range_syscall") == 0) {
		CHECK(syscall(SYS_close_range, first, ~0u, 0) == 0);
	} else if (strcmp(step, "dup2") == 0) {
		for (int fd = first; fd < DESCRIPTOR_LIMIT; fd++)
			CHECK(dup2(own_file, fd) == fd);
	} else if (strcmp(step, "free_some") == 0) {
		for (int fd = 500; fd < 510; fd++)
			CHECK(close(fd) == 0);
	} else if (strcmp(step, "chdir") == 0) {
		CHECK(chdir("/") == 0);
	} else if (strcmp(step, "chroot") == 0) {
		CHECK(mkdir("jail", 0755) == 0 && chroot("jail") == 0 && chdir("/") == 0);
	} else {
		CHECK(strcmp(step, "setuid") == 0);
		CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
	}
}

int main(int argc, char **argv)
{
	own_file = open("own_file", O_RDWR | O_CREAT | O_EXCL, 0600);
	CHECK(write(own_file, "mine", 4) == 4 && lseek(own_file, 1, SEEK_SET) == 1);

	before_steps(10);
	for (int i = 1; i < argc; i++)
		take_step(argv[i]);
	after_steps(MANY);
	join_thread(start_thread(allocate_in_thread, NULL, 0));

	int copies = 0;
	struct stat own, other;
	CHECK(fstat(own_file, &own) == 0);
	for (int fd = 0; fd < DESCRIPTOR_LIMIT; fd++)
		copies += fstat(fd, &other) == 0 && other.st_ino == own.st_ino;
	printf("%d descriptors of its file, at offset %ld; the next is %d\n", copies,
	       (long)lseek(own_file, 0, SEEK_CUR), dup(own_file));
	return 0;
}
