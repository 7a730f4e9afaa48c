/* preload/hooks/ending.h: what the hooks on exec share with the one on syscall(). */
#pragma once

#include <stdbool.h>

/* Makes the system call execveat, or without `is_at` execve. Sets the program's errno. */
int hs_exec_at(int directory_fd, const char *path, char *const argv[], char *const envp[],
               int flags, bool is_at);
