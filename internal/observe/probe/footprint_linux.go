package probe

import "os"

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

// OwnRSS returns the resident bytes of this process without its children, or 0 if they cannot be read.
func OwnRSS() uint64 {
	statm, err := openShort("/proc/self/statm")
	if err != nil {
		return 0
	}
	defer statm.Close()
	pages, _ := statm.number(1)
	return uint64(pages) * uint64(os.Getpagesize())
}
