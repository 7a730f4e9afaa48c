/* A plugin whose constructor and destructor, which run under the loader's lock, call the program.
 */
void from_constructor(void);
void from_destructor(void);

__attribute__((constructor)) static void begin(void)
{
	from_constructor();
}

__attribute__((destructor)) static void end(void)
{
	from_destructor();
}
