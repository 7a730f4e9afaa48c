/* Allocates between questions for the time, which libfaketime answers by allocating under a lock.
 */
#include <time.h>

#include "guest.h"

ALLOCATING_FUNCTION(work)

int main(void)
{
	time_t now = 0;
	for (int i = 0; i < 2000; i++) {
		now = time(NULL);
		work(1);
	}
	printf("%d\n", 1900 + gmtime(&now)->tm_year);
	return 0;
}
