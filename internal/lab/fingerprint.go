package lab

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/payload/feed"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// Fingerprint gives the result a fingerprint, by which it can be resumed, and reports whether an earlier
// result's is of the same measurement. That may be empty. It follows Check.
func (l *Lab) Fingerprint(earlier string) (same bool, _ error) {
	salt, _, _ := strings.Cut(earlier, ":")
	if earlier == "" {
		salt = rand.Text()
	}
	digest, err := l.Scenario.Fingerprint(salt, l.content)
	l.fingerprint = salt + ":" + digest
	return l.fingerprint == earlier, err
}

// describeShard notes what is known before its trial of a result that is to be merged with others, if this is one.
func (l *Lab) describeShard() error {
	s := l.Scenario
	if !s.Sharded() && s.StartAt.IsZero() {
		return nil
	}
	fingerprint, err := s.ShardFingerprint(l.content)
	l.shard = &result.Shard{Index: s.Shard.Index, Count: max(s.Shard.Count, 1), Fingerprint: fingerprint, StartAt: s.StartAt}
	if s.Shard.Count > 1 {
		l.shard.Thresholds = s.Targets[0].Thresholds
	}
	return err
}

func (l *Lab) content(need scenario.Need) string {
	digest := sha256.New()
	switch {
	case need.Kind == scenario.NeedFeed:
		hashTable(digest, l.feeds[need.Feed].Table)
	case need.Sources != nil:
		for _, name := range need.Sources() {
			hashFile(digest, name)
		}
	default:
		hashFile(digest, need.Name)
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// hashTable goes by the cells, so it does not matter how the file was saved.
func hashTable(digest hash.Hash, table *feed.Table) {
	var line []byte
	for column, name := range table.Columns() {
		fmt.Fprintf(digest, "%q %d\n", name, table.Len())
		if secret.Certain(name) {
			continue
		}
		for row := range table.Len() {
			line = append(append(line[:0], table.Cell(row, column).Text...), 0)
			digest.Write(line)
		}
	}
}

// hashFile leaves a pipe unread. A file that cannot be read is for the step that needs it to report.
func hashFile(digest hash.Hash, name string) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return
	}
	if file, err := os.Open(name); err == nil {
		_, _ = io.Copy(digest, file)
		file.Close()
	}
}
