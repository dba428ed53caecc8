package aggregator

// hits is a chunk's hits. They enter the round together, so that their cache misses overlap.
type hits struct {
	rows    rowList
	claims  []waitingClaim
	numbers []uint32
}

type waitingClaim struct {
	entry
	start, finish int64 // of its window
	hit           int
}

// addClaim gives the last hit an entry, for the caller to fill in.
func (h *hits) addClaim(start, finish int64) *entry {
	h.claims = append(h.claims, waitingClaim{})
	claim := &h.claims[len(h.claims)-1]
	claim.start, claim.finish, claim.hit = start, finish, h.rows.len()-1
	return &claim.entry
}

func (h *hits) settle(r *round) {
	h.numbers = r.batch.rows.merge(&h.rows, h.numbers)
	for i := range h.claims {
		claim := &h.claims[i]
		r.add(claim.start, claim.finish, &claim.entry).marked = claim.marked | h.numbers[claim.hit]
	}
	h.rows.reset()
	h.claims = h.claims[:0]
}
