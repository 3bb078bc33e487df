package probe

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"rpclab/result"
)

// To say which pages a process shares, the kernel walks all that it has, in the reader's time.
const (
	// walkedPerSecond keeps that to about 1% of a core.
	walkedPerSecond = 1 << 30
	// maxWalkedAtEdge is what may be walked at each end of a window, however soon after the last walk.
	maxWalkedAtEdge = 32 << 30
)

// Where shares are hidden, memory is still given if counting them in full can add no more than the larger of these.
const (
	maxDoubtBytes = 8 << 20
	maxDoubtShare = 0.1
)

// memory is one process's resident bytes.
type memory struct {
	// These are from the latest sample. mapped is files and shared memory.
	anon, mapped int64
	// repeated is what the kernel counts beyond those, for pages that the process has at several addresses.
	repeated int64
	// share is from the latest walk. It is zero for a process that was born since.
	share  share
	walked bool
	hidden error // why it could not be walked
	// mappedOnce stands for mapped until the next walk, in a process that has aliases. It is zero in any other.
	mappedOnce int64
}

// share is a process's proportional part of its pages: one that n processes have counts 1/n.
type share struct {
	anon, file, shmem int64
	// These count each page in full: all that it has, the anonymous, and those that no other process has.
	whole, wholeAnon, privateClean, privateDirty int64
}

// privateMapped returns the least that the process alone can have of files and shared memory.
func (s share) privateMapped() int64 { return max(s.privateClean+s.privateDirty-s.anon, 0) }

// shares counts the pages of several processes once each. The cheap samples cannot tell which are shared,
// so it walks them as often as it can afford, and between walks adds what each process has allocated since.
type shares struct {
	walkedAt time.Time
	// unknown is set once the sum has been in too much doubt, and cause is why.
	unknown bool
	cause   error
}

func (s *shares) inWindow(members []*member) { s.walk(members, 0) }
func (s *shares) atEdge(members []*member)   { s.walk(members, maxWalkedAtEdge) }

// walk reads the shares, unless that is past the budget by more than so many bytes.
func (s *shares) walk(members []*member, allowance float64) {
	if len(members) == 0 || len(members) == 1 && !members[0].hasAliases { // its resident set is the answer
		return
	}
	var cost int64
	for _, m := range members {
		cost += m.memory.anon + m.memory.mapped + m.memory.repeated
	}
	if float64(cost) > allowance+walkedPerSecond*time.Since(s.walkedAt).Seconds() {
		return
	}
	for _, m := range members {
		m.walk()
	}
	s.walkedAt = time.Now()
}

func (m *member) walk() {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", m.proc.PID))
	m.memory = memory{}
	if err == nil {
		m.memory.share, err = parseShare(text)
	}
	if err == nil && m.hasAliases {
		m.countAliasesOnce()
	}
	m.sample()
	switch {
	case err == nil:
		m.memory.walked = true
	case !errors.Is(err, unix.ESRCH): // which means that it has ended, and has no pages
		m.memory.hidden = err
	}
}

func parseShare(rollup []byte) (s share, _ error) {
	sizes := map[string]*int64{
		"Pss_Anon": &s.anon, "Pss_File": &s.file, "Pss_Shmem": &s.shmem,
		"Rss": &s.whole, "Anonymous": &s.wholeAnon, "Private_Clean": &s.privateClean, "Private_Dirty": &s.privateDirty,
	}
	for key, size := range sizes {
		_, rest, _ := bytes.Cut(rollup, []byte("\n"+key+":"))
		kB, err := numberIn(bytes.TrimLeft(rest, " "), 0)
		if err != nil {
			return share{}, fmt.Errorf("smaps_rollup has no %s", key)
		}
		*size = kB << 10
	}
	return s, nil
}

// resident returns the bytes that the members hold, as of their latest sample. It allocates nothing.
//
// Shares add up to too little where a member has ended since the walk. But all hold at least what any one does.
func (s *shares) resident(members []*member) uint64 {
	if len(members) == 1 {
		return uint64(members[0].memory.anon + members[0].memory.mapped)
	}
	var anon, doubtful, maxAnon int64
	var cause error
	for _, m := range members {
		own := &m.memory
		maxAnon = max(maxAnon, own.anon)
		switch {
		case own.hidden != nil:
			doubtful += own.anon
			cause = own.hidden
		case own.walked:
			anon += max(own.share.anon+own.anon-own.share.wholeAnon, 0)
		}
	}
	mapped := residentMapped(members)
	low := max(anon, maxAnon) + mapped
	high := max(anon+doubtful, maxAnon) + mapped
	if float64(high-low) > max(maxDoubtBytes, maxDoubtShare*float64(low)) {
		s.unknown = true
		s.cause = cause
	}
	return uint64(high)
}

// residentMapped returns the members' files and shared memory. Shares are too small where a page is also
// an outsider's, as a library's is, so it takes the highest of three sums that can only fall short.
func residentMapped(members []*member) int64 {
	var proportional, private, maxShared, maxNow int64
	for _, m := range members {
		s := m.memory.share
		proportional += s.file + s.shmem
		private += s.privateMapped()
		maxShared = max(maxShared, s.whole-s.wholeAnon-s.privateMapped())
		maxNow = max(maxNow, m.memory.mapped)
	}
	return max(proportional, private+maxShared, maxNow)
}

// residentFiles returns the part of the members' memory that is mapped files. It follows a full reading.
func residentFiles(members []*member) uint64 {
	if len(members) == 1 {
		return members[0].last.fileRSS
	}
	var shmem int64
	var highest uint64
	for _, m := range members {
		shmem += m.memory.share.shmem
		highest = max(highest, m.last.fileRSS)
	}
	return max(uint64(max(residentMapped(members)-shmem, 0)), highest)
}

// report takes the memory out if it is not known, and says why.
func (s *shares) report(used *result.Process) error {
	if !s.unknown {
		return nil
	}
	used.DropMemory()
	if errors.Is(s.cause, fs.ErrPermission) {
		return errors.New("its memory is unknown, as the pages that its processes share are hidden: " +
			"run rpclab as root, or as the server's user")
	}
	return fmt.Errorf("its memory is unknown, as it takes Linux 5.3 to tell which pages its processes share: %w", s.cause)
}
