package kafka

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// pools lets the client reuse the memory of fetched records.
// It clears a whole slice on its return, so slices are kept by size.
type pools struct {
	bytes   sizedPool[byte]
	records sizedPool[kgo.Record]
}

func (p *pools) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	return p.bytes.get(3 * len(compressed))
}

func (p *pools) PutDecompressBytes(bytes []byte) { p.bytes.put(bytes) }

func (p *pools) GetRecords(n int) []kgo.Record { return p.records.get(n) }

func (p *pools) PutRecords(records []kgo.Record) { p.records.put(records) }

// sizedPool holds at index i slices with room for 2^i elements or more.
type sizedPool[T any] [bits.UintSize]sync.Pool

func (p *sizedPool[T]) get(n int) []T {
	size := bits.Len(uint(max(n, 1) - 1))
	for larger := size; larger <= size+2; larger++ { // a slice comes back grown if the guess was too small
		if slice, ok := p[larger].Get().(*[]T); ok {
			return (*slice)[:0]
		}
	}
	return make([]T, 0, 1<<size)
}

func (p *sizedPool[T]) put(slice []T) {
	if cap(slice) > 0 {
		p[bits.Len(uint(cap(slice)))-1].Put(&slice)
	}
}
