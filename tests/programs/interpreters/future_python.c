/* Exports what CPython does, with the version VERSION and nothing behind it that can be read. */
#include <stdlib.h>

#ifndef VERSION
#define VERSION 0x036300f0
#endif

const unsigned long Py_Version = VERSION;
char PyCode_Type[1024];
char _PyRuntime[1024];

void *PyGILState_GetThisThreadState(void)
{
	abort();
}

int Py_IsFinalizing(void)
{
	abort();
}

void *PyEval_EvalCode(void)
{
	return malloc(1234);
}

int main(void)
{
	free(PyEval_EvalCode());
	return 0;
}
