package result

// Since returns the samples that h has gained since it was as earlier is. Their least and greatest are not known,
// so it has those of h.
func (h *Histogram) Since(earlier *Histogram) *Histogram {
	gained := &Histogram{}
	if h.count <= earlier.count {
		return gained
	}
	gained.Merge(h)
	first, counts := earlier.used()
	for i, n := range counts {
		if at := first + i - gained.first; uint(at) < uint(len(gained.counts)) {
			gained.counts[at] -= n
		}
	}
	gained.count, gained.sum = h.count-earlier.count, h.sum-earlier.sum
	return gained
}
