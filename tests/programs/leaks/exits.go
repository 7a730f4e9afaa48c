// Ends by a raw system call.
package main

// #include <stdlib.h>
import "C"

func main() {
	C.free(C.malloc(10))
}
