/* A plugin that never allocates. Its thread-local variable makes the loader do so at first use. */
static __thread char counters[100];

int use_thread_local(void)
{
	return counters[0]++;
}
