package snapshot

// A chunk is the number of a run of items in a pool.
type chunk int32

// A pool holds an Array's chunks, and recycles each when its last owner lets go.
// The counts lie side by side, since a save touches many of them and no items.
type pool[T any] struct {
	size   int      // items in a chunk
	items  [][]T    // by chunk, as are owners and sums
	owners []int32  // how many places, live or in slots, hold it; only a sole owner may write
	sums   []uint64 // zero until it is needed
	free   []chunk
}

// take returns a chunk with one owner, and any contents.
func (p *pool[T]) take() chunk {
	if len(p.free) == 0 {
		p.free = append(p.free, chunk(len(p.items)))
		p.items = append(p.items, make([]T, p.size))
		p.owners = append(p.owners, 0)
		p.sums = append(p.sums, 0)
	}
	c := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	p.owners[c] = 1
	return c
}

// split gives one of a chunk's owners a chunk of its own. It is the others who get the
// copy: copies are soon recycled, so the memory that is written over stays in the cache.
func (p *pool[T]) split(shared chunk) chunk {
	c := p.take()
	copy(p.items[c], p.items[shared])
	p.items[c], p.items[shared] = p.items[shared], p.items[c]
	p.owners[shared]--
	return c
}

// share makes a place hold c instead of the chunk that it had.
func (p *pool[T]) share(place *chunk, c chunk) {
	old := *place
	*place = c
	p.owners[c]++
	p.owners[old]--
	if p.owners[old] == 0 {
		p.free = append(p.free, old)
	}
}
