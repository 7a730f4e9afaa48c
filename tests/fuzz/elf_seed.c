/* Compiled into the seed of fuzz_elf: a variable, a function and an inlined call. */
volatile int count;

static inline __attribute__((always_inline)) void add(int amount)
{
	for (int i = 0; i < amount; i++)
		count += i;
}

void run(int amount);
void run(int amount)
{
	add(amount);
	add(count);
}
