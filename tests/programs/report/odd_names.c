/* Names that would steer a terminal or break a parser if they were not kept as text. */
#include <heapscribe.h>
#include <pthread.h>
#include <stdlib.h>

#define ODD "=\"a\";\033[31m,\n</script>\xff"

void *odd_function(void)
{
#line 1 "=odd\";\033[31m,\n\xff.c"
	return malloc(1234);
}

int main(void)
{
	pthread_setname_np(pthread_self(), "\033[31m\n\xff");
	heapscribe_mark(ODD);
	return odd_function() == NULL;
}
