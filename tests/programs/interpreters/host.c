/* host.c SCRIPT...: a program with Python in it, which it starts anew for each script. */
#include <Python.h>

static void *volatile kept;

static PyObject *host_allocate(PyObject *self, PyObject *size)
{
	(void)self;
	kept = malloc(PyLong_AsSize_t(size));
	Py_RETURN_NONE;
}

static void run_script(const char *script)
{
	static PyMethodDef method = { "allocate", host_allocate, METH_O, NULL };

	Py_Initialize();
	PyObject *names = PyModule_GetDict(PyImport_AddModule("__main__"));
	PyDict_SetItemString(names, "allocate", PyCFunction_New(&method, NULL));
	PyObject *code = Py_CompileString(script, "script.py", Py_file_input);
	/* This use of the type gives the program a copy of it, if Python is in a library. */
	if (!code || !PyCode_Check(code) || !PyEval_EvalCode(code, names, names))
		exit(1);
	Py_DECREF(code);
	Py_Finalize();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		run_script(argv[i]);
	return 0;
}
