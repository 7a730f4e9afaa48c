// Calls malloc from goroutines, while the collector moves their stacks and signals their threads.
package main

// #include <stdlib.h>
import "C"

import (
	"fmt"
	"runtime"
	"unsafe"
)

func main() {
	results := make(chan string)
	for i := 0; i < 5000; i++ {
		go func(i int) {
			text := C.CString(fmt.Sprint(i * i % 101))
			square := C.GoString(text)
			C.free(unsafe.Pointer(text))
			results <- square
		}(i)
	}
	runtime.GC()
	seen := map[string]bool{}
	for i := 0; i < 5000; i++ {
		seen[<-results] = true
	}
	fmt.Println(len(seen), "squares")
}
