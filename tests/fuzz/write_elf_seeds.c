/* write_elf_seeds FOLDER: the small library that is built beside this program, as a seed. */
#include "decoder/base/memory.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	hs_auto_free char *path = hs_format("%s/library", argv[1]);
	execlp("cp", "cp", HS_SEED_LIBRARY, path, (char *)NULL);
	return 1;
}
