/* Preloaded into debuginfod, which has no option to keep it from listening on every interface. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int bind(int fd, __CONST_SOCKADDR_ARG any, socklen_t size)
{
	struct sockaddr_storage address;
	memcpy(&address, any.__sockaddr__, size);
	if (address.ss_family == AF_INET)
		inet_pton(AF_INET, "127.0.0.1", &((struct sockaddr_in *)&address)->sin_addr);
	if (address.ss_family == AF_INET6)
		inet_pton(AF_INET6, "::ffff:127.0.0.1",
		          &((struct sockaddr_in6 *)&address)->sin6_addr);
	return (int)syscall(SYS_bind, fd, &address, size);
}
