package main

import (
	"fmt"
	"runtime/debug"

	"github.com/dustin/go-humanize"
)

const (
	leastMemory = 64 << 20
	mostMemory  = 16 << 30 // a batch numbers its text with 32 bits
	binarySize  = 34 << 20 // the pages of the program itself, which the Go runtime does not count
	clientsSize = 14 << 20 // what the runtime and the three clients take, however little there is to count
)

// memoryFlag is what a process that counts may use.
type memoryFlag struct {
	Memory byteSize `default:"512MiB" placeholder:"512MiB" help:"What the process may use, from 64MiB to 16GiB. More reads a backlog faster."`
}

type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size < leastMemory*15/16 || size > mostMemory { // 64MB will do for 64MiB
		return fmt.Errorf("%q is not a size from 64MiB to 16GiB", text)
	}
	*b = byteSize(size)
	return nil
}

// limitHeap holds the garbage collector to the flag, and returns what is left for the work.
func (f memoryFlag) limitHeap() int64 {
	heap := (int64(f.Memory) - binarySize) * 19 / 20
	debug.SetMemoryLimit(heap)
	return heap - clientsSize
}
