package probe

import "os"

// findAliases notes whether the process has shared memory at several addresses. The kernel's resident set counts such a
// page once for each, and ZGC maps its heap three times unless it is generational. Another user's maps are hidden.
//
// It looks again only once the mapped bytes have grown by enough to matter, as they do in a server that has just started.
func (m *member) findAliases() {
	pages, err := m.statm.number(2)
	mapped := int64(pages * os.Getpagesize())
	if err != nil || m.hasAliases || float64(mapped-m.mappedAtLook) <= max(maxDoubtBytes, maxDoubtShare*float64(m.mappedAtLook)) {
		return
	}
	m.mappedAtLook = mapped
	status, err := m.proc.NewStatus()
	if err != nil || status.RssShmem == 0 {
		return
	}
	mappings, _ := m.proc.ProcMaps()
	type place struct {
		device, inode uint64
		offset        int64
	}
	seen := map[place]bool{}
	for _, mapping := range mappings {
		if !mapping.Perms.Shared {
			continue
		}
		at := place{mapping.Dev, mapping.Inode, mapping.Offset}
		m.hasAliases = m.hasAliases || seen[at]
		seen[at] = true
	}
}

// countAliasesOnce follows a walk. A page at n addresses has a share of 1/n at each, so its shares add up to one page.
func (m *member) countAliasesOnce() {
	status, err := m.proc.NewStatus()
	if err != nil { // it has ended, as the next sample finds
		return
	}
	own := &m.memory
	own.mappedOnce = int64(status.RssFile) + own.share.shmem
	own.share.whole = own.share.wholeAnon + own.mappedOnce
}
