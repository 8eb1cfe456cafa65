package cluster

import (
	"github.com/google/btree"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// The log forgets its oldest changes beyond either limit. It copies no object, so only those that
// were replaced or deleted cost memory.
const (
	maxLoggedChanges = 10_000
	maxReplacedBytes = 8 << 20
)

// changeLog holds the latest changes. It is a tree so that forks share it.
type changeLog struct {
	entries *btree.BTreeG[*logEntry]
	// end is the position of the next change.
	end           inside.Position
	replacedBytes int
}

type logEntry struct {
	inside.Change
	position      inside.Position
	replacedBytes int
}

func newChangeLog() changeLog {
	return changeLog{entries: btree.NewG(treeDegree, func(a, b *logEntry) bool { return a.position < b.position })}
}

func (l *changeLog) add(change inside.Change) {
	entry := &logEntry{change, l.end, object.LeastSize(map[string]any(change.Old))}
	l.entries.ReplaceOrInsert(entry)
	l.end++
	l.replacedBytes += entry.replacedBytes
	for l.entries.Len() > maxLoggedChanges || l.replacedBytes > maxReplacedBytes {
		oldest, _ := l.entries.DeleteMin()
		l.replacedBytes -= oldest.replacedBytes
	}
}

// since returns the changes from a position on, or false if some of them are forgotten.
func (l *changeLog) since(from inside.Position) (changes []inside.Change, complete bool) {
	if from > l.end || l.end-from > inside.Position(l.entries.Len()) {
		return nil, false
	}
	l.entries.AscendGreaterOrEqual(&logEntry{position: from}, func(entry *logEntry) bool {
		changes = append(changes, entry.Change)
		return true
	})
	return changes, true
}
