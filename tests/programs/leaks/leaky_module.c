/* Loses 4,321 bytes in a module of nginx or Redis, as the server loads it. */
#include <stdlib.h>

static void *volatile sink;

__attribute__((noinline)) static void planted_leak(void)
{
	sink = malloc(4321);
	sink = NULL;
}

#ifdef NGINX
#include <ngx_config.h>
#include <ngx_core.h>

static ngx_int_t start_worker(ngx_cycle_t *cycle)
{
	planted_leak();
	return NGX_OK;
}

static ngx_core_module_t context = { ngx_string("leaky"), NULL, NULL };
ngx_module_t ngx_leaky_module = { NGX_MODULE_V1, &context, NULL,         NGX_CORE_MODULE,
	                          NULL,          NULL,     start_worker, NULL,
	                          NULL,          NULL,     NULL,         NGX_MODULE_V1_PADDING };
ngx_module_t *ngx_modules[] = { &ngx_leaky_module, NULL };
char *ngx_module_names[] = { "ngx_leaky_module", NULL };
#else
/* The first word of the context is the function that looks up the rest of Redis's interface. */
int RedisModule_OnLoad(void **context)
{
	void (*describe)(void *, const char *, int, int);
	((int (*)(const char *, void *))context[0])("RedisModule_SetModuleAttribs", &describe);
	describe(context, "leaky", 1, 1);
	planted_leak();
	return 0;
}
#endif
