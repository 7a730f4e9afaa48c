// An array of objects with destructors is held by the address after its count.
struct Item {
	~Item()
	{
		value = 0;
	}
	long value = 1;
};

static Item *volatile kept;

__attribute__((noinline)) static Item *make(int count)
{
	return new Item[count];
}

int main()
{
	kept = make(20);
	kept = make(10);
}
