package probe

// Footprint returns the resident bytes and the open files of the process and its children now.
// Either is 0 if it cannot be read. No window may be open.
func (p *Process) Footprint() (rss uint64, files int) {
	p.tree.discover()
	p.shares.atEdge(p.tree.members)
	rss = p.sample()
	if p.shares.unknown {
		rss = 0
	}
	var now census
	now.countFiles(p.tree.members)
	return rss, now.files
}
